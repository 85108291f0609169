#include "tools/output/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/warnings.h"

#define WIDTH_MIN 40
#define WIDTH_MAX 1000
#define PROSE_WIDTH_MAX 100 /* more is hard to read */
#define ELLIPSIS "..."
#define CONTINUATION " \\"

/* 0 if there is none. */
static int given_width(FILE *out)
{
    int width = variable_number("COLUMNS", 1, 0);
    struct winsize size;
    if (!width && ioctl(fileno(out), TIOCGWINSZ, &size) == 0)
        width = size.ws_col;
    return width ? CLAMP(width, WIDTH_MIN, WIDTH_MAX) : 0;
}

static int width_of(FILE *out)
{
    int width = given_width(out);
    return width ? width : PROSE_WIDTH_MAX;
}

int terminal_width(void)
{
    return width_of(stdout);
}

bool terminal_has_width(void)
{
    return given_width(stdout) > 0;
}

/* Open MPI gives a rank a terminal of its own, wherever the output goes from there. */
static bool is_capable(FILE *out)
{
    return isatty(fileno(out)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
           !g_getenv("OMPI_COMM_WORLD_RANK");
}

bool terminal_has_unicode(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *locale = g_getenv(variables[i]);
        if (locale && *locale)
            return is_capable(stdout) &&
                   g_regex_match_simple("utf-?8", locale, G_REGEX_CASELESS, 0);
    }
    return false;
}

void terminal_write(FILE *out, enum ink ink, const char *text, size_t length)
{
    static const char *const codes[] = {[INK_BOLD] = "1",     [INK_FAINT] = "2", [INK_BAD] = "1;31",
                                        [INK_WARNING] = "33", [INK_GOOD] = "32", [INK_COOL] = "36"};
    const char *refusal = g_getenv("NO_COLOR");
    bool is_inked = ink != INK_PLAIN && length && !(refusal && *refusal) && is_capable(out);
    if (is_inked)
        fprintf(out, "\033[%sm", codes[ink]);
    fwrite(text, 1, length, out);
    if (is_inked)
        fputs("\033[0m", out);
}

char *terminal_safe(const char *text)
{
    GString *safe = g_string_new(NULL);
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(character) || character < 0x20 || character == 0x7f) {
            g_string_append_printf(safe, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        GUnicodeType type = g_unichar_type(character);
        if (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
            type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR)
            g_string_append_printf(safe, "\\u%04x", character);
        else
            g_string_append_unichar(safe, character);
        text = g_utf8_next_char(text);
    }
    return g_string_free(safe, FALSE);
}

static int columns_at(const char *text)
{
    if ((unsigned char)*text < 0x80)
        return 1;
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

int terminal_columns(const char *text, gssize length)
{
    int columns = 0;
    for (const char *at = text; *at && (length < 0 || at < text + length);
         at = g_utf8_next_char(at))
        columns += columns_at(at);
    return columns;
}

size_t terminal_fitting(const char *text, int columns)
{
    const char *at = text;
    while (*at && (columns -= columns_at(at)) >= 0)
        at = g_utf8_next_char(at);
    return (size_t)(at - text);
}

char *terminal_shortened(const char *text, int columns, int tail)
{
    if (terminal_columns(text, -1) <= columns)
        return g_strdup(text);
    int room = MAX(0, columns - (int)strlen(ELLIPSIS));
    const char *end = text + strlen(text);
    for (tail = MIN(tail, room); columns_at(g_utf8_prev_char(end)) <= tail;) {
        end = g_utf8_prev_char(end);
        tail -= columns_at(end);
        room -= columns_at(end);
    }
    while (*end && !columns_at(end)) /* an accent stays with its letter */
        end = g_utf8_next_char(end);
    return g_strdup_printf("%.*s" ELLIPSIS "%s", (int)terminal_fitting(text, room), text, end);
}

struct pen {
    FILE *out;
    enum ink ink;
    int width, indent, column;
    GString *line; /* after the indent */
};

static void end_line(struct pen *pen, bool goes_on)
{
    terminal_write(pen->out, pen->ink, pen->line->str, pen->line->len);
    fprintf(pen->out, "\n%*s", goes_on ? pen->indent : 0, "");
    g_string_truncate(pen->line, 0);
    pen->column = pen->indent;
}

static void put(struct pen *pen, const char *text, size_t length)
{
    g_string_append_len(pen->line, text, (gssize)length);
    pen->column += terminal_columns(text, (gssize)length);
}

/* A word that is longer than a line is broken, best after a slash or a comma. */
static void put_word(struct pen *pen, const char *word, size_t length)
{
    if (pen->line->len && pen->column + 1 + terminal_columns(word, (gssize)length) > pen->width)
        end_line(pen, true);
    if (pen->line->len)
        put(pen, " ", 1);
    for (size_t fitting; (fitting = terminal_fitting(word, pen->width - pen->column)) < length;) {
        size_t part = fitting;
        while (part > fitting / 2 && !strchr("/,", word[part - 1]))
            part--;
        part = part > fitting / 2 ? part : fitting;
        put(pen, word, part);
        end_line(pen, true);
        word += part;
        length -= part;
    }
    put(pen, word, length);
}

/* To a shell a backslash joins two lines anywhere but between single quotes, and an indent would
 * part them again. So a word that must be broken goes on at the margin, and its quotes are closed
 * meanwhile. */
static void put_long_argument(struct pen *pen, const char *word, size_t length)
{
    bool is_quoted = false;
    for (size_t part; (part = terminal_fitting(word, pen->width - pen->column - 2)) < length;) {
        for (size_t i = 0; i < part; i++)
            is_quoted ^= word[i] == '\'';
        put(pen, word, part);
        put(pen, "'", is_quoted);
        put(pen, "\\", 1);
        end_line(pen, false);
        pen->column = 0;
        put(pen, "'", is_quoted);
        word += part;
        length -= part;
    }
    put(pen, word, length);
}

/* Up to the next space outside a pair of these quotes. */
static size_t word_length(const char *text, const char *end, char quote)
{
    const char *at = text;
    for (; at < end && *at != ' '; at++) {
        const char *closing = *at == quote ? memchr(at + 1, quote, (size_t)(end - at - 1)) : NULL;
        at = closing ? closing : at;
    }
    return (size_t)(at - text);
}

static void put_command(struct pen *pen, const char *command, size_t length)
{
    const char *end = command + length;
    if (pen->line->len)
        end_line(pen, true);
    for (const char *word = command; word < end; word += strspn(word, " ")) {
        size_t own = word_length(word, end, '\'');
        int needed = terminal_columns(word, (gssize)own) + (word + own < end ? 2 : 0);
        if (pen->line->len && pen->column + 1 + needed > pen->width) {
            put(pen, CONTINUATION, strlen(CONTINUATION));
            end_line(pen, true);
            put(pen, " ", 1);
        }
        put(pen, " ", pen->line->len > 0);
        if (pen->column + needed > pen->width)
            put_long_argument(pen, word, own);
        else
            put(pen, word, own);
        word += own;
    }
}

/* A long lead gets a line of its own. */
static struct pen pen_new(FILE *out, enum ink lead_ink, const char *lead, enum ink ink)
{
    int width = MIN(width_of(out), PROSE_WIDTH_MAX);
    int indent = terminal_columns(lead, -1);
    bool is_long = indent > width / 2;
    g_autofree char *shown =
        is_long ? g_strchomp(terminal_shortened(lead, width, 0)) : g_strdup(lead);
    struct pen pen = {out, ink, width, is_long ? 8 : indent, indent, g_string_new(NULL)};
    terminal_write(out, lead_ink, shown, strlen(shown));
    if (is_long)
        end_line(&pen, true);
    return pen;
}

static void pen_finish(struct pen *pen)
{
    end_line(pen, false);
    g_string_free(pen->line, TRUE);
}

void terminal_inked(FILE *out, enum ink lead_ink, const char *lead, enum ink ink, const char *text)
{
    g_autofree char *safe = terminal_safe(text);
    const char *end = safe + strlen(safe);
    struct pen pen = pen_new(out, lead_ink, lead, ink);
    for (const char *word = safe; *word; word += strspn(word, " ")) {
        size_t length = word_length(word, end, '`');
        if (*word == '`' && terminal_columns(word, (gssize)length) > pen.width - pen.indent)
            put_command(&pen, word, length);
        else
            put_word(&pen, word, length);
        word += length;
    }
    pen_finish(&pen);
}

void terminal_paragraph(FILE *out, const char *lead, const char *text)
{
    terminal_inked(out, INK_PLAIN, lead, INK_PLAIN, text);
}

void terminal_command(FILE *out, const char *lead, const char *command)
{
    g_autofree char *safe = terminal_safe(command);
    struct pen pen = pen_new(out, INK_PLAIN, lead, INK_PLAIN);
    put_command(&pen, safe, strlen(safe));
    pen_finish(&pen);
}

void terminal_remark(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = terminal_safe(text);
    if (isatty(STDERR_FILENO))
        terminal_paragraph(stderr, "warptrace: ", safe);
    else
        fprintf(stderr, "warptrace: %s\n", safe);
}

void terminal_warnings(const GArray *warnings)
{
    EACH (const struct warning, warning, warnings)
        terminal_remark("warning: %s", warning->text);
}
