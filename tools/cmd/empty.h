/* Says why a recording is empty. */
#ifndef WARPTRACE_CMD_EMPTY_H
#define WARPTRACE_CMD_EMPTY_H

/* The likeliest cause and its remedy, from the command line, the settings and this machine. To be
 * freed. */
char *empty_reason(char **command);

#endif
