#include "tools/output/terminal.h"

#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WIDTH_LEAST 60
#define WIDTH_MOST 100

int terminal_width(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        return WIDTH_MOST;
    return CLAMP(size.ws_col, WIDTH_LEAST, WIDTH_MOST);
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

static size_t word_length(const char *text)
{
    size_t length = 0;
    for (bool quoted = false; text[length] && (quoted || text[length] != ' '); length++)
        quoted ^= text[length] == '`';
    return length;
}

void terminal_paragraph(FILE *out, const char *lead, const char *text)
{
    g_autofree char *safe = terminal_safe(text);
    const long width = terminal_width();
    const long indent = (long)strlen(lead);
    long column = indent;
    fputs(lead, out);
    for (const char *word = safe; *word; word += strspn(word, " ")) {
        size_t length = word_length(word);
        long shown = g_utf8_strlen(word, (gssize)length);
        if (column > indent && column + 1 + shown > width) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (column > indent ? fprintf(out, " ") : 0) + shown;
        fwrite(word, 1, length, out);
        word += length;
    }
    fputc('\n', out);
}

void terminal_remark(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = terminal_safe(text);
    fprintf(stderr, "warptrace: %s\n", safe);
}

void terminal_warnings(const GPtrArray *warnings)
{
    for (guint i = 0; i < warnings->len; i++)
        terminal_remark("warning: %s", (char *)warnings->pdata[i]);
}
