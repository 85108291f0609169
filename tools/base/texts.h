/* Small helpers for texts that all the tools share. */
#ifndef WARPTRACE_BASE_TEXTS_H
#define WARPTRACE_BASE_TEXTS_H

#include <glib.h>

/* Returns a copy that is never freed, or NULL for NULL. Equal texts are equal pointers. Any thread
 * may call this. Do not use g_intern_string: it gives other pointers, and its memory grows with the
 * square of the number of texts. */
const char *intern(const char *text);

/* Formats a text and interns it. */
const char *interned(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Returns the integer in an environment variable. Returns `otherwise` if the variable is not set,
 * is no integer, or is below `least`. */
int variable_number(const char *name, int least, int otherwise);

/* Makes a path absolute, without `.`, `..` and doubled slashes. The caller frees it. A relative
 * path starts at `base`, and only the text counts. With a NULL `base` the path is a file of this
 * machine, and `..` follows symbolic links. */
char *absolute_path(const char *path, const char *base);

#endif
