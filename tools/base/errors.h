/* Errors in the tools are GErrors whose message names the cause and the remedy. */
#ifndef WARPTRACE_BASE_ERRORS_H
#define WARPTRACE_BASE_ERRORS_H

#include <glib.h>
#include <stdbool.h>

/* Sets the error, unless one is set already. Returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
