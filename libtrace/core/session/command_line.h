/* Records the process's command line, without its secrets. */
#ifndef WARPTRACE_CORE_SESSION_COMMAND_LINE_H
#define WARPTRACE_CORE_SESSION_COMMAND_LINE_H

/* Only the thread that opens the recording may call it. */
void command_line_emit(void);

#endif
