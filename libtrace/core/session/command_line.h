/* Records the process's command line, without its secrets. */
#ifndef WARPTRACE_CORE_SESSION_COMMAND_LINE_H
#define WARPTRACE_CORE_SESSION_COMMAND_LINE_H

/* For the one thread that opens the recording. */
void command_line_emit(void);

#endif
