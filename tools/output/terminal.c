#include "tools/output/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/warnings.h"

#define WIDTH_MIN 40
#define WIDTH_MAX 1000
#define PROSE_WIDTH_MAX 100 /* longer lines are hard to read */
#define ELLIPSIS "..."
#define CONTINUATION " \\"

/* The width that COLUMNS or the terminal gives, or 0. */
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

/* Under Open MPI, a rank always seems to write to a terminal, even if the output goes to a file. */
static bool understands_escapes(FILE *out)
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
            return understands_escapes(stdout) &&
                   g_regex_match_simple("utf-?8", locale, G_REGEX_CASELESS, 0);
    }
    return false;
}

void terminal_write(FILE *out, enum style style, const char *text, size_t length)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",     [STYLE_FAINT] = "2", [STYLE_BAD] = "1;31",
        [STYLE_WARNING] = "33", [STYLE_GOOD] = "32", [STYLE_COOL] = "36"};
    const char *refusal = g_getenv("NO_COLOR");
    bool is_styled =
        style != STYLE_PLAIN && length && !(refusal && *refusal) && understands_escapes(out);
    if (is_styled)
        fprintf(out, "\033[%sm", codes[style]);
    fwrite(text, 1, length, out);
    if (is_styled)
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

struct wrapper { /* prints words, and wraps the lines */
    FILE *out;
    enum style style;
    int width, indent, column;
    GString *line; /* the text after the indent */
};

static void end_line(struct wrapper *wrapper, bool goes_on)
{
    terminal_write(wrapper->out, wrapper->style, wrapper->line->str, wrapper->line->len);
    fprintf(wrapper->out, "\n%*s", goes_on ? wrapper->indent : 0, "");
    g_string_truncate(wrapper->line, 0);
    wrapper->column = wrapper->indent;
}

static void put(struct wrapper *wrapper, const char *text, size_t length)
{
    g_string_append_len(wrapper->line, text, (gssize)length);
    wrapper->column += terminal_columns(text, (gssize)length);
}

/* A word that is longer than a line is broken, if possible after a slash or a comma. */
static void put_word(struct wrapper *wrapper, const char *word, size_t length)
{
    if (wrapper->line->len &&
        wrapper->column + 1 + terminal_columns(word, (gssize)length) > wrapper->width)
        end_line(wrapper, true);
    if (wrapper->line->len)
        put(wrapper, " ", 1);
    for (size_t fitting;
         (fitting = terminal_fitting(word, wrapper->width - wrapper->column)) < length;) {
        size_t part = fitting;
        while (part > fitting / 2 && !strchr("/,", word[part - 1]))
            part--;
        part = part > fitting / 2 ? part : fitting;
        put(wrapper, word, part);
        end_line(wrapper, true);
        word += part;
        length -= part;
    }
    put(wrapper, word, length);
}

/* A shell joins lines at a backslash, but not between single quotes, and an indent would split the
 * word. So a broken word continues in the first column, and its quotes are closed at the break. */
static void put_long_argument(struct wrapper *wrapper, const char *word, size_t length)
{
    bool is_quoted = false;
    for (size_t part;
         (part = terminal_fitting(word, wrapper->width - wrapper->column - 2)) < length;) {
        for (size_t i = 0; i < part; i++)
            is_quoted ^= word[i] == '\'';
        put(wrapper, word, part);
        put(wrapper, "'", is_quoted);
        put(wrapper, "\\", 1);
        end_line(wrapper, false);
        wrapper->column = 0;
        put(wrapper, "'", is_quoted);
        word += part;
        length -= part;
    }
    put(wrapper, word, length);
}

/* The bytes up to the next space that is not between two `quote` characters. */
static size_t word_length(const char *text, const char *end, char quote)
{
    const char *at = text;
    for (; at < end && *at != ' '; at++) {
        const char *closing = *at == quote ? memchr(at + 1, quote, (size_t)(end - at - 1)) : NULL;
        at = closing ? closing : at;
    }
    return (size_t)(at - text);
}

static void put_command(struct wrapper *wrapper, const char *command, size_t length)
{
    const char *end = command + length;
    if (wrapper->line->len)
        end_line(wrapper, true);
    for (const char *word = command; word < end; word += strspn(word, " ")) {
        size_t own = word_length(word, end, '\'');
        int needed = terminal_columns(word, (gssize)own) + (word + own < end ? 2 : 0);
        if (wrapper->line->len && wrapper->column + 1 + needed > wrapper->width) {
            put(wrapper, CONTINUATION, strlen(CONTINUATION));
            end_line(wrapper, true);
            put(wrapper, " ", 1);
        }
        put(wrapper, " ", wrapper->line->len > 0);
        if (wrapper->column + needed > wrapper->width)
            put_long_argument(wrapper, word, own);
        else
            put(wrapper, word, own);
        word += own;
    }
}

/* A long lead gets a line of its own. */
static struct wrapper wrapper_new(FILE *out, enum style lead_style, const char *lead,
                                  enum style style)
{
    int width = MIN(width_of(out), PROSE_WIDTH_MAX);
    int indent = terminal_columns(lead, -1);
    bool is_long = indent > width / 2;
    g_autofree char *shown =
        is_long ? g_strchomp(terminal_shortened(lead, width, 0)) : g_strdup(lead);
    struct wrapper wrapper = {out, style, width, is_long ? 8 : indent, indent, g_string_new(NULL)};
    terminal_write(out, lead_style, shown, strlen(shown));
    if (is_long)
        end_line(&wrapper, true);
    return wrapper;
}

static void wrapper_finish(struct wrapper *wrapper)
{
    end_line(wrapper, false);
    g_string_free(wrapper->line, TRUE);
}

void terminal_styled(FILE *out, enum style lead_style, const char *lead, enum style style,
                     const char *text)
{
    g_autofree char *safe = terminal_safe(text);
    const char *end = safe + strlen(safe);
    struct wrapper wrapper = wrapper_new(out, lead_style, lead, style);
    for (const char *word = safe; *word; word += strspn(word, " ")) {
        size_t length = word_length(word, end, '`');
        if (*word == '`' && terminal_columns(word, (gssize)length) > wrapper.width - wrapper.indent)
            put_command(&wrapper, word, length);
        else
            put_word(&wrapper, word, length);
        word += length;
    }
    wrapper_finish(&wrapper);
}

void terminal_paragraph(FILE *out, const char *lead, const char *text)
{
    terminal_styled(out, STYLE_PLAIN, lead, STYLE_PLAIN, text);
}

void terminal_command(FILE *out, const char *lead, const char *command)
{
    g_autofree char *safe = terminal_safe(command);
    struct wrapper wrapper = wrapper_new(out, STYLE_PLAIN, lead, STYLE_PLAIN);
    put_command(&wrapper, safe, strlen(safe));
    wrapper_finish(&wrapper);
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
