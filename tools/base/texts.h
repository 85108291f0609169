/* Small helpers for texts that all the tools share. */
#ifndef WARPTRACE_BASE_TEXTS_H
#define WARPTRACE_BASE_TEXTS_H

#include <glib.h>

/* A copy that is never freed, or NULL for NULL. Equal texts are equal pointers. Any thread may call
 * this. Do not use g_intern_string: it gives other pointers, and its memory grows with the square
 * of the number of texts. */
const char *intern(const char *text);

/* Formats a text and interns it. */
const char *interned(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The whole number in an environment variable, or `otherwise` if it has none of at least `least`.
 */
int variable_number(const char *name, int least, int otherwise);

/* Without `.`, `..` and doubled slashes. To be freed. With a `base`, where a relative one starts,
 * this goes by the text alone. With NULL it is a file of this machine, where `..` follows links. */
char *absolute_path(const char *path, const char *base);

#endif
