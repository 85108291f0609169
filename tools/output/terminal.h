/* Text for people. Names come from traces, so all of it goes through here. */
#ifndef WARPTRACE_OUTPUT_TERMINAL_H
#define WARPTRACE_OUTPUT_TERMINAL_H

#include <glib.h>
#include <stdio.h>

/* Of stdout if it is a terminal, but no more than is pleasant to read. */
int terminal_width(void);

/* With control characters, direction overrides and broken UTF-8 written as escapes. To be freed. */
char *terminal_safe(const char *text);

/* Prints a safe paragraph, wrapped. `lead` starts its first line and sets the indent of the rest.
 * Words in `backquotes` stay on one line, so that a command can be copied. */
void terminal_paragraph(FILE *out, const char *lead, const char *text);

/* One safe line on stderr, after "warptrace: ". */
void terminal_remark(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One such line for each text. */
void terminal_warnings(const GPtrArray *warnings);

#endif
