/* Draws the timeline of `gaps` on the terminal. */
#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/output/print.h"
#include "tools/output/terminal.h"

#define COLUMNS_MAX 160
#define IDLE_WORTH_NAMING 0.1 /* a column with a smaller idle share gets no letter */
#define TICK_COLUMNS 20

static const char letters[CHART_COUNT + 1] = " hlasmcp?o"; /* by enum chart_state */

struct drawing {
    double start, end; /* nanoseconds since the run began */
    int columns, label_width;
    const char *const *levels; /* the marks for 0 to 100% busy */
    int level_count;
    unsigned states; /* a bit for each state whose letter was drawn */
};

/* Fills `ns` with the time of each state in one column, and returns the sum. */
static double column_of(const struct drawing *drawing, const struct chart_row *gpu, int column,
                        double *ns)
{
    double width = (drawing->end - drawing->start) / drawing->columns;
    double scale = CHART_BINS / fmax(gpu->end - gpu->start, 1);
    double from = scale * (drawing->start + width * column - gpu->start);
    double to = from + scale * width;
    double all = 0;
    for (enum chart_state state = 0; state < CHART_COUNT; state++) {
        ns[state] = 0;
        for (int bin = (int)CLAMP(from, 0, CHART_BINS); bin < CHART_BINS && bin < to; bin++)
            ns[state] += gpu->ns[bin][state] * (fmin(to, bin + 1) - fmax(from, bin));
        all += ns[state];
    }
    return all;
}

static const char *label_of(const struct chart_row *gpu)
{
    const struct process *process = gpu->process;
    return process->rank >= 0 ? interned("rank %d GPU %d", process->rank, gpu->device)
                              : interned("GPU %d", gpu->device);
}

static void print_line(const struct drawing *drawing, const char *label, const char *word,
                       enum style style, GString *marks)
{
    const char *text = g_strchomp(marks->str);
    printf("%*s%-*s %4s%s", TABLE_INDENT, "", drawing->label_width, label, word, *text ? " " : "");
    terminal_write(stdout, style, text, strlen(text));
    putchar('\n');
}

static void print_strip(struct drawing *drawing, const struct chart_row *gpu)
{
    g_autoptr(GString) busy = g_string_new(NULL);
    g_autoptr(GString) idle = g_string_new(NULL);
    for (int column = 0; column < drawing->columns; column++) {
        double ns[CHART_COUNT];
        double all = column_of(drawing, gpu, column, ns);
        enum chart_state most = CHART_HOST;
        for (enum chart_state state = CHART_HOST; state < CHART_COUNT; state++)
            most = ns[state] > ns[most] ? state : most;
        bool is_named = all - ns[CHART_BUSY] > IDLE_WORTH_NAMING * all;
        drawing->states |= (unsigned)is_named << most;
        g_string_append_c(idle, letters[is_named ? most : CHART_BUSY]);
        g_string_append(
            busy, all > 0
                      ? drawing->levels[lround((drawing->level_count - 1) * ns[CHART_BUSY] / all)]
                      : " ");
    }
    print_line(drawing, label_of(gpu), "busy", STYLE_COOL, busy);
    print_line(drawing, "", "idle", STYLE_WARNING, idle);
}

/* The ticks have enough digits to differ, so that they can be given to --time. */
static void print_axis(const struct drawing *drawing)
{
    double step = (drawing->end - drawing->start) / drawing->columns;
    double unit = drawing->end >= 1e9 ? 1e9 : 1e6;
    int decimals = (int)CLAMP(ceil(-log10(step / unit)), 0, 9);
    g_autoptr(GString) ticks = g_string_new(NULL);
    for (int column = 0; column < drawing->columns; column += TICK_COLUMNS) {
        const char *tick = interned("|%.*f %s", decimals, (drawing->start + step * column) / unit,
                                    unit == 1e9 ? "s" : "ms");
        if (column + (int)strlen(tick) <= drawing->columns)
            g_string_append_printf(ticks, "%-*s", TICK_COLUMNS, tick);
    }
    print_line(drawing, "", "", STYLE_FAINT, ticks);
}

static void print_legend(const struct drawing *drawing)
{
    int column = printf("%*s", TABLE_INDENT, "") + drawing->level_count;
    g_autofree char *scale = g_strjoinv("", (char **)drawing->levels);
    terminal_write(stdout, STYLE_COOL, scale, strlen(scale));
    column += printf(" 0 to 100%% busy");
    for (enum chart_state state = CHART_HOST; state < CHART_COUNT; state++) {
        if (!(drawing->states >> state & 1))
            continue;
        const char *words =
            state == CHART_OTHER ? "other causes" : idle_cause_name(chart_causes[state]);
        if (column + (int)strlen("   x ") + (int)strlen(words) > terminal_width())
            column = printf("\n%*s", TABLE_INDENT, "") - 1;
        else
            column += printf("   ");
        terminal_write(stdout, STYLE_WARNING, &letters[state], 1);
        column += 1 + printf(" %s", words);
    }
    putchar('\n');
}

void print_gap_chart(const struct gap_chart *chart)
{
    static const char *const blocks[] = {"_",      "\u2581", "\u2582", "\u2583", "\u2584",
                                         "\u2585", "\u2586", "\u2587", "\u2588", NULL};
    static const char *const plain[] = {"_", ".", ":", "=", "#", NULL};
    struct drawing drawing = {INFINITY, -INFINITY,
                              .levels = terminal_has_unicode() ? blocks : plain};
    drawing.level_count = (int)g_strv_length((char **)drawing.levels);
    EACH_POINTER (const struct chart_row, gpu, chart->rows) {
        drawing.label_width = MAX(drawing.label_width, (int)strlen(label_of(gpu)));
        drawing.start = fmin(drawing.start, gpu->start);
        drawing.end = fmax(drawing.end, gpu->end + 1);
    }
    drawing.columns = MIN(COLUMNS_MAX, terminal_width() - TABLE_INDENT - drawing.label_width -
                                           (int)strlen(" busy "));
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "Timeline of steady state; a column is %s",
                    words_ns((drawing.end - drawing.start) / drawing.columns).text);
    if (chart->rows->len < chart->gpus)
        g_string_append_printf(title, " (the %u most idle of %s GPUs; see --rank and --all)",
                               chart->rows->len, words_count(chart->gpus).text);
    putchar('\n');
    terminal_styled(stdout, STYLE_PLAIN, "", STYLE_BOLD, title->str);
    EACH_POINTER (const struct chart_row, gpu, chart->rows)
        print_strip(&drawing, gpu);
    print_axis(&drawing);
    print_legend(&drawing);
}
