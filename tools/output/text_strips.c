/* Draws the timeline of `gaps` on the terminal. */
#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/output/print.h"
#include "tools/output/terminal.h"

#define COLUMNS_MAX 160
#define IDLE_WORTH_NAMING 0.1 /* of a column */
#define TICK_COLUMNS 20

static const char letters[STRIP_COUNT + 1] = " hlasmcp?o"; /* by enum strip_state */

struct drawing {
    GString *text, *styles; /* an enum style for each byte of the text */
    double start, end;
    int columns, label_width;
    unsigned states; /* a bit for each that is named */
};

static void draw(struct drawing *drawing, enum style style, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static void draw(struct drawing *drawing, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(drawing->text, format, arguments);
    va_end(arguments);
    while (drawing->styles->len < drawing->text->len)
        g_string_append_c(drawing->styles, (char)style);
}

static void end_line(struct drawing *drawing)
{
    gsize length = drawing->text->len;
    while (length && drawing->text->str[length - 1] == ' ')
        length--;
    g_string_truncate(drawing->text, length);
    g_string_truncate(drawing->styles, length);
    draw(drawing, STYLE_PLAIN, "\n");
}

/* Returns the sum of all states. */
static double column_of(const struct drawing *drawing, const struct strip *strip, int column,
                        double *ns)
{
    double width = (drawing->end - drawing->start) / drawing->columns;
    double scale = STRIP_BINS / fmax(strip->end - strip->start, 1);
    double from = scale * (drawing->start + width * column - strip->start);
    double to = from + scale * width;
    double all = 0;
    for (enum strip_state state = 0; state < STRIP_COUNT; state++) {
        ns[state] = 0;
        for (int bin = (int)CLAMP(from, 0, STRIP_BINS); bin < STRIP_BINS && bin < to; bin++)
            ns[state] += strip->ns[bin][state] * (fmin(to, bin + 1) - fmax(from, bin));
        all += ns[state];
    }
    return all;
}

static const char *const *levels(int *count)
{
    static const char *const blocks[] = {"_",      "\u2581", "\u2582", "\u2583", "\u2584",
                                         "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char *const plain[] = {"_", ".", ":", "=", "#"};
    *count = terminal_has_unicode() ? G_N_ELEMENTS(blocks) : G_N_ELEMENTS(plain);
    return terminal_has_unicode() ? blocks : plain;
}

static char *label_of(const struct strip *strip)
{
    const struct process *process = strip->process;
    return process->rank >= 0 ? g_strdup_printf("rank %d GPU %d", process->rank, strip->device)
                              : g_strdup_printf("GPU %d", strip->device);
}

static void draw_strip(struct drawing *drawing, const struct strip *strip)
{
    int count;
    const char *const *marks = levels(&count);
    g_autofree char *label = label_of(strip);
    double ns[STRIP_COUNT];
    draw(drawing, STYLE_PLAIN, "%-*s busy ", drawing->label_width, label);
    for (int column = 0; column < drawing->columns; column++) {
        double all = column_of(drawing, strip, column, ns);
        draw(drawing, STYLE_COOL, "%s",
             all > 0 ? marks[lround((count - 1) * ns[STRIP_BUSY] / all)] : " ");
    }
    end_line(drawing);
    draw(drawing, STYLE_PLAIN, "%*s idle ", drawing->label_width, "");
    for (int column = 0; column < drawing->columns; column++) {
        double all = column_of(drawing, strip, column, ns);
        enum strip_state most = STRIP_HOST;
        for (enum strip_state state = STRIP_HOST; state < STRIP_COUNT; state++)
            most = ns[state] > ns[most] ? state : most;
        bool is_named = all - ns[STRIP_BUSY] > IDLE_WORTH_NAMING * all;
        drawing->states |= (unsigned)is_named << most;
        draw(drawing, STYLE_WARNING, "%c", is_named ? letters[most] : ' ');
    }
    end_line(drawing);
}

/* With digits enough to tell the ticks apart, for --time. */
static void draw_axis(struct drawing *drawing)
{
    double step = (drawing->end - drawing->start) / drawing->columns;
    double unit = drawing->end >= 1e9 ? 1e9 : 1e6;
    int decimals = (int)CLAMP(ceil(-log10(step / unit)), 0, 9);
    draw(drawing, STYLE_PLAIN, "%*s      ", drawing->label_width, "");
    for (int column = 0; column < drawing->columns; column += TICK_COLUMNS) {
        g_autofree char *tick =
            g_strdup_printf("|%.*f %s", decimals, (drawing->start + step * column) / unit,
                            unit == 1e9 ? "s" : "ms");
        if (column + (int)strlen(tick) <= drawing->columns)
            draw(drawing, STYLE_FAINT, "%-*s", TICK_COLUMNS, tick);
    }
    end_line(drawing);
}

static void draw_item(struct drawing *drawing, int *column, const char *mark, enum style style,
                      const char *words)
{
    int width = terminal_columns(mark, -1) + 1 + (int)strlen(words);
    if (*column && *column + 3 + width > terminal_width() - TABLE_INDENT) {
        end_line(drawing);
        *column = 0;
    }
    draw(drawing, style, "%s%s", *column ? "   " : "", mark);
    draw(drawing, STYLE_PLAIN, " %s", words);
    *column += (*column ? 3 : 0) + width;
}

static void draw_legend(struct drawing *drawing)
{
    int count;
    const char *const *marks = levels(&count);
    g_autoptr(GString) scale = g_string_new(NULL);
    int column = 0;
    for (int i = 0; i < count; i++)
        g_string_append(scale, marks[i]);
    draw_item(drawing, &column, scale->str, STYLE_COOL, "0 to 100% busy");
    for (enum strip_state state = STRIP_HOST; state < STRIP_COUNT; state++)
        if (drawing->states >> state & 1)
            draw_item(drawing, &column, (char[]){letters[state], '\0'}, STYLE_WARNING,
                      state == STRIP_OTHER ? "other causes" : idle_cause_name(strip_causes[state]));
    end_line(drawing);
}

static void print_drawing(const char *text, const char *styles)
{
    for (size_t at = 0, length; text[at]; at += length) {
        if (at == 0 || text[at - 1] == '\n')
            printf("%*s", TABLE_INDENT, "");
        for (length = 1; text[at] != '\n' && text[at + length] && text[at + length] != '\n' &&
                         styles[at + length] == styles[at];)
            length++;
        terminal_write(stdout, text[at] == '\n' ? STYLE_PLAIN : (enum style)styles[at], text + at,
                       length);
    }
}

void print_strip_chart(const struct strip_chart *chart)
{
    struct drawing drawing = {g_string_new(NULL), g_string_new(NULL), .start = INFINITY,
                              .end = -INFINITY};
    EACH_POINTER (const struct strip, strip, chart->strips) {
        g_autofree char *label = label_of(strip);
        drawing.label_width = MAX(drawing.label_width, (int)strlen(label));
        drawing.start = fmin(drawing.start, strip->start);
        drawing.end = fmax(drawing.end, strip->end + 1);
    }
    drawing.columns = MIN(COLUMNS_MAX, terminal_width() - TABLE_INDENT - drawing.label_width -
                                           (int)strlen(" busy "));
    EACH_POINTER (const struct strip, strip, chart->strips)
        draw_strip(&drawing, strip);
    draw_axis(&drawing);
    draw_legend(&drawing);
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "Timeline of steady state; a column is %s",
                    words_ns((drawing.end - drawing.start) / drawing.columns).text);
    if (chart->strips->len < chart->gpus)
        g_string_append_printf(title, " (the %u most idle of %s GPUs; see --rank and --all)",
                               chart->strips->len, words_count(chart->gpus).text);
    putchar('\n');
    terminal_styled(stdout, STYLE_PLAIN, "", STYLE_BOLD, title->str);
    print_drawing(drawing.text->str, drawing.styles->str);
    g_string_free(drawing.text, TRUE);
    g_string_free(drawing.styles, TRUE);
}
