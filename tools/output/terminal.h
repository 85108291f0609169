/* Prints text for people. Names in a trace may hold control characters, so all such text must go
 * through these functions. *Safe* text is what terminal_safe returns. */
#ifndef WARPTRACE_OUTPUT_TERMINAL_H
#define WARPTRACE_OUTPUT_TERMINAL_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* The width for tables and charts: COLUMNS, else that of the terminal, else 100. At least 40. */
int terminal_width(void);

/* True if that width was given, by COLUMNS or by a terminal. */
bool terminal_has_width(void);

/* True if stdout is a terminal and the locale says UTF-8. */
bool terminal_has_unicode(void);

/* Colour never carries a meaning that the text lacks. */
enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_BAD,
    STYLE_WARNING,
    STYLE_GOOD,
    STYLE_COOL
};

/* Writes safe text, in colour if `out` is a terminal, NO_COLOR is unset or empty, and TERM is not
 * dumb. */
void terminal_write(FILE *out, enum style style, const char *text, size_t length);

/* With control characters, direction overrides and broken UTF-8 written as escapes. To be freed. */
char *terminal_safe(const char *text);

/* The columns that safe text takes. `length` may be -1. */
int terminal_columns(const char *text, gssize length);

/* How many bytes of safe text fit into so many columns. */
size_t terminal_fitting(const char *text, int columns);

/* Safe text cut to so many columns, with "..." before the last `tail` of them. To be freed. */
char *terminal_shortened(const char *text, int columns, int tail);

/* Prints a safe paragraph, wrapped to at most 100 columns. `lead` starts its first line and sets
 * the indent of the rest. A command in `backquotes` can be copied: it stays on one line, or is
 * continued with backslashes. */
void terminal_paragraph(FILE *out, const char *lead, const char *text);

/* The same with styles for the lead and for the text. */
void terminal_styled(FILE *out, enum style lead_style, const char *lead, enum style style,
                     const char *text);

/* Prints a shell command on lines of its own, continued with backslashes. */
void terminal_command(FILE *out, const char *lead, const char *command);

/* Safe text on stderr, after "warptrace: ". It is one line, unless stderr is a terminal. */
void terminal_remark(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints a remark for each struct warning. */
void terminal_warnings(const GArray *warnings);

#endif
