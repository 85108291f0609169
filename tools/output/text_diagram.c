/* Prints lines that were laid out elsewhere, and folds those that are too wide. */
#include "tools/output/print.h"
#include "tools/output/terminal.h"

#define HANGING_INDENT 2

static void print_part(int indent, const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    printf("%*s%.*s\n", length ? indent : 0, "", (int)length, text);
}

void print_folded(const char *first_lead, const char *lead, const char *text, int lines_max)
{
    for (const char *own = first_lead; own == first_lead || *text; own = lead) {
        int room = terminal_width() - terminal_columns(own, -1);
        size_t length = terminal_fitting(text, room);
        terminal_write(stdout, strspn(own, " ") < strlen(own) ? STYLE_FAINT : STYLE_PLAIN, own,
                       strlen(own));
        if (--lines_max == 0) {
            g_autofree char *rest = terminal_shortened(text, room, 0);
            puts(rest);
            return;
        }
        size_t space = length;
        while (text[length] && space > length / 2 && text[space] != ' ')
            space--;
        length = space > length / 2 ? space : length;
        print_part(0, text, length);
        text += length + strspn(text + length, " ");
    }
}

/* A row of [boxes] is folded between two boxes, together with the labels below it. */
static void print_boxes(const char *boxes, const char *labels, int indent)
{
    const size_t room = (size_t)(terminal_width() - indent);
    for (size_t at = 0, length; at < strlen(boxes); at += length) {
        length = MIN(room, strlen(boxes) - at);
        for (size_t end = length; end > 0; end--) {
            if (boxes[at + end - 1] == ']') {
                length = end;
                break;
            }
        }
        print_part(indent, boxes + at, length);
        if (at < strlen(labels))
            print_part(indent, labels + at, MIN(length, strlen(labels) - at));
    }
}

static bool are_boxes(const char *line, const char *labels)
{
    return labels && *line && line[1] == '[' && g_str_has_suffix(line, "]") &&
           g_str_is_ascii(line) && g_str_is_ascii(labels);
}

static char **safe_lines(const char *diagram)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(diagram ? diagram : ""));
    char **lines = g_strsplit(trimmed, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *raw = *line;
        *line = terminal_safe(raw);
    }
    return lines;
}

void print_diagram(const char *diagram, int indent)
{
    g_auto(GStrv) lines = safe_lines(diagram);
    for (char **line = lines; *line; line++) {
        size_t spaces = MIN(strspn(*line, " "), (size_t)terminal_width() / 3);
        g_autofree char *first = g_strnfill(indent + spaces, ' ');
        g_autofree char *rest =
            g_strnfill(indent + spaces + (spaces == 1 ? 0 : HANGING_INDENT), ' ');
        if (are_boxes(line[0], line[1])) {
            print_boxes(line[0], line[1], indent);
            line++;
        } else if (**line) {
            print_folded(first, rest, *line + spaces, -1);
        } else {
            putchar('\n');
        }
    }
}

bool diagram_is_wide_grid(const char *diagram, int indent)
{
    g_auto(GStrv) lines = safe_lines(diagram);
    for (char **line = lines; *line; line++)
        if (strlen(*line) != strlen(*lines))
            return false;
    return lines[0] && lines[1] && indent + terminal_columns(*lines, -1) > terminal_width();
}
