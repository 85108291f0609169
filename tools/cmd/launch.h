/* The environment in which a program runs under the preload, for `record` and `doctor`. */
#ifndef WARPTRACE_CMD_LAUNCH_H
#define WARPTRACE_CMD_LAUNCH_H

#include <glib.h>

/* `doctor` sets this for `record`, which then prints only what went wrong. */
#define TRIAL_VARIABLE "_WARPTRACE_IS_TRIAL"

/* A copy of the environment in which programs load the preload. NULL if it is not installed. */
char **launch_environment(GError **error);

/* Adds a warning for each WARPTRACE_* variable that means nothing. */
void launch_check_variables(GArray *warnings);

#endif
