/* Errors in the tools are GErrors whose message names the cause and the remedy. */
#ifndef WARPTRACE_BASE_ERRORS_H
#define WARPTRACE_BASE_ERRORS_H

#include <glib.h>
#include <stdbool.h>

/* Sets the error, unless one is set already. Returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Logs one line for stderr. The command prints it, through the GLib log handler of this domain. */
#define REMARK_DOMAIN "warptrace"
#define log_remark(...) g_log(REMARK_DOMAIN, G_LOG_LEVEL_MESSAGE, __VA_ARGS__)

#endif
