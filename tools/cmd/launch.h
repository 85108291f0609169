/* The environment in which a program runs under the preload, for `record` and `doctor`. */
#ifndef WARPTRACE_CMD_LAUNCH_H
#define WARPTRACE_CMD_LAUNCH_H

#include <glib.h>

/* A copy of the environment in which programs load the preload. NULL if it is not installed. */
char **launch_environment(GError **error);

/* Adds a text for each WARPTRACE_* variable that means nothing. */
void launch_check_variables(GPtrArray *warnings);

#endif
