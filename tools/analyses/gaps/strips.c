/* Draws the timeline of `gaps` for the terminal: for each GPU, how busy it was and why not. */
#include <math.h>

#include "tools/analyses/analysis.h"
#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/output/terminal.h"
#include "tools/timeline/idle.h"

#define BINS 1024 /* of one GPU; the columns are known only when all have been seen */
#define GPUS_SHOWN 6
#define COLUMNS_MAX 160
#define IDLE_WORTH_NAMING 0.1 /* of a column */
#define TABLE_INDENT 2
#define TICK_COLUMNS 20

enum state {
    STATE_BUSY,
    STATE_HOST,
    STATE_LAUNCH,
    STATE_ALLOCATION,
    STATE_SYNC,
    STATE_MPI,
    STATE_COPY,
    STATE_PROCESS,
    STATE_UNKNOWN,
    STATE_OTHER,
    STATE_COUNT
};

static const struct {
    char letter;
    enum idle_cause cause;
} states[STATE_COUNT] = {[STATE_HOST] = {'h', IDLE_HOST_WORK},
                         [STATE_LAUNCH] = {'l', IDLE_LAUNCH},
                         [STATE_ALLOCATION] = {'a', IDLE_ALLOCATION},
                         [STATE_SYNC] = {'s', IDLE_SYNC},
                         [STATE_MPI] = {'m', IDLE_MPI},
                         [STATE_COPY] = {'c', IDLE_COPY},
                         [STATE_PROCESS] = {'p', IDLE_OTHER_PROCESS},
                         [STATE_UNKNOWN] = {'?', IDLE_UNKNOWN},
                         [STATE_OTHER] = {'o', IDLE_CAUSE_COUNT}};

struct strip {
    const struct process *process;
    int device;
    int64_t first, last; /* on the process's clock */
    double start, end;   /* the same, since the run began */
    double idle_ns;
    float ns[BINS][STATE_COUNT];
};

struct strips {
    const struct analysis_context *context;
    GPtrArray *kept;
    guint seen;
    GPtrArray *own; /* of the timeline in hand */
};

static void *start(const struct analysis_context *context)
{
    struct strips *strips = g_new(struct strips, 1);
    *strips =
        (struct strips){context, g_ptr_array_new_with_free_func(g_free), 0, g_ptr_array_new()};
    return strips;
}

/* Spreads `ns` evenly over an interval. */
static void spread(struct strip *strip, enum state state, int64_t start, int64_t end, double ns)
{
    double scale = BINS / (double)(strip->last - strip->first);
    double from = scale * (double)(start - strip->first);
    double to = scale * (double)(end - strip->first);
    for (int bin = (int)fmax(from, 0); bin < BINS && bin < to; bin++)
        strip->ns[bin][state] += (float)(ns * (fmin(to, bin + 1) - fmax(from, bin)) / (to - from));
}

static void add_slice(void *state, const struct idle_slice *slice)
{
    const struct strips *strips = state;
    const struct call *call = slice->call;
    enum state own = STATE_HOST;
    while (own < STATE_OTHER && states[own].cause != slice->cause)
        own++;
    int64_t start = slice->gap_start;
    int64_t end = slice->gap_end;
    if (call) { /* it lies around that call, or before it */
        bool is_before = slice->cause == IDLE_HOST_WORK || slice->cause == IDLE_PAGING;
        start = MAX(start, MIN(is_before ? call->start - slice->ns : call->start, end - slice->ns));
        end = MIN(end, start + slice->ns);
    }
    EACH_POINTER (struct strip, strip, strips->own) {
        if (strip->device == slice->device) {
            spread(strip, own, start, end, (double)slice->ns);
            strip->idle_ns += (double)slice->ns;
        }
    }
}

static void add_work(struct strip *strip, const struct timeline *timeline)
{
    int64_t start = strip->first;
    EACH (const struct work, work, timeline->work) {
        int64_t until = MIN(work->end, strip->last);
        if (work->device != strip->device)
            continue;
        start = MAX(start, work->start);
        for (int64_t at = start, end; spans_next_free(&timeline->hidden, &at, &end, until);
             at = end)
            spread(strip, STATE_BUSY, at, end, (double)(end - at));
        start = MAX(start, until);
    }
}

static void keep(struct strips *strips, struct strip *strip)
{
    GPtrArray *kept = strips->kept;
    g_ptr_array_add(kept, strip);
    strips->seen++;
    if (strips->context->wants_all || kept->len <= GPUS_SHOWN)
        return;
    guint busiest = 0;
    for (guint i = 1; i < kept->len; i++)
        if (((struct strip *)kept->pdata[i])->idle_ns <=
            ((struct strip *)kept->pdata[busiest])->idle_ns)
            busiest = i;
    g_ptr_array_remove_index(kept, busiest);
}

static void visit(void *state, const struct timeline *timeline)
{
    struct strips *strips = state;
    int64_t first = 0;
    int64_t last = 0;
    for (int64_t at = timeline->steady_start, end;
         spans_next_free(&timeline->hidden, &at, &end, timeline->steady_end); at = last = end)
        first = first ? first : at;
    if (last <= first)
        return;
    g_ptr_array_set_size(strips->own, 0);
    EACH (const struct device, device, timeline->devices) {
        struct strip *strip = g_new0(struct strip, 1);
        strip->process = timeline->process;
        strip->device = device->ordinal;
        strip->first = first;
        strip->last = last;
        strip->start = links_time(strips->context->links, timeline->process, first);
        strip->end = links_time(strips->context->links, timeline->process, last);
        add_work(strip, timeline);
        g_ptr_array_add(strips->own, strip);
    }
    idle_explain(timeline, add_slice, strips);
    EACH_POINTER (struct strip, strip, strips->own)
        keep(strips, strip);
}

struct drawing {
    GString *text, *inks;
    double start, end;
    int columns, label_width;
    unsigned states; /* a bit for each that is named */
};

static void draw(struct drawing *drawing, enum ink ink, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static void draw(struct drawing *drawing, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(drawing->text, format, arguments);
    va_end(arguments);
    while (drawing->inks->len < drawing->text->len)
        g_string_append_c(drawing->inks, (char)ink);
}

static void end_line(struct drawing *drawing)
{
    gsize length = drawing->text->len;
    while (length && drawing->text->str[length - 1] == ' ')
        length--;
    g_string_truncate(drawing->text, length);
    g_string_truncate(drawing->inks, length);
    draw(drawing, INK_PLAIN, "\n");
}

/* Returns the sum of all states. */
static double column_of(const struct drawing *drawing, const struct strip *strip, int column,
                        double *ns)
{
    double width = (drawing->end - drawing->start) / drawing->columns;
    double scale = BINS / fmax(strip->end - strip->start, 1);
    double from = scale * (drawing->start + width * column - strip->start);
    double to = from + scale * width;
    double all = 0;
    for (enum state state = 0; state < STATE_COUNT; state++) {
        ns[state] = 0;
        for (int bin = (int)CLAMP(from, 0, BINS); bin < BINS && bin < to; bin++)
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
    double ns[STATE_COUNT];
    draw(drawing, INK_PLAIN, "%-*s busy ", drawing->label_width, label);
    for (int column = 0; column < drawing->columns; column++) {
        double all = column_of(drawing, strip, column, ns);
        draw(drawing, INK_COOL, "%s",
             all > 0 ? marks[lround((count - 1) * ns[STATE_BUSY] / all)] : " ");
    }
    end_line(drawing);
    draw(drawing, INK_PLAIN, "%*s idle ", drawing->label_width, "");
    for (int column = 0; column < drawing->columns; column++) {
        double all = column_of(drawing, strip, column, ns);
        enum state most = STATE_HOST;
        for (enum state state = STATE_HOST; state < STATE_COUNT; state++)
            most = ns[state] > ns[most] ? state : most;
        bool is_named = all - ns[STATE_BUSY] > IDLE_WORTH_NAMING * all;
        drawing->states |= (unsigned)is_named << most;
        draw(drawing, INK_WARNING, "%c", is_named ? states[most].letter : ' ');
    }
    end_line(drawing);
}

/* With digits enough to tell the ticks apart, for --time. */
static void draw_axis(struct drawing *drawing)
{
    double step = (drawing->end - drawing->start) / drawing->columns;
    double unit = drawing->end >= 1e9 ? 1e9 : 1e6;
    int decimals = (int)CLAMP(ceil(-log10(step / unit)), 0, 9);
    draw(drawing, INK_PLAIN, "%*s      ", drawing->label_width, "");
    for (int column = 0; column < drawing->columns; column += TICK_COLUMNS) {
        g_autofree char *tick =
            g_strdup_printf("|%.*f %s", decimals, (drawing->start + step * column) / unit,
                            unit == 1e9 ? "s" : "ms");
        if (column + (int)strlen(tick) <= drawing->columns)
            draw(drawing, INK_FAINT, "%-*s", TICK_COLUMNS, tick);
    }
    end_line(drawing);
}

static void draw_item(struct drawing *drawing, int *column, const char *mark, enum ink ink,
                      const char *words)
{
    int width = terminal_columns(mark, -1) + 1 + (int)strlen(words);
    if (*column && *column + 3 + width > terminal_width() - TABLE_INDENT) {
        end_line(drawing);
        *column = 0;
    }
    draw(drawing, ink, "%s%s", *column ? "   " : "", mark);
    draw(drawing, INK_PLAIN, " %s", words);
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
    draw_item(drawing, &column, scale->str, INK_COOL, "0 to 100% busy");
    for (enum state state = STATE_HOST; state < STATE_COUNT; state++)
        if (drawing->states >> state & 1)
            draw_item(drawing, &column, (char[]){states[state].letter, '\0'}, INK_WARNING,
                      state == STATE_OTHER ? "other causes" : idle_cause_name(states[state].cause));
    end_line(drawing);
}

static void add_table(const struct strips *strips, struct document *document)
{
    struct drawing drawing = {g_string_new(NULL), g_string_new(NULL), .start = INFINITY,
                              .end = -INFINITY};
    EACH_POINTER (const struct strip, strip, strips->kept) {
        g_autofree char *label = label_of(strip);
        drawing.label_width = MAX(drawing.label_width, (int)strlen(label));
        drawing.start = fmin(drawing.start, strip->start);
        drawing.end = fmax(drawing.end, strip->end + 1);
    }
    drawing.columns = MIN(COLUMNS_MAX, terminal_width() - TABLE_INDENT - drawing.label_width -
                                           (int)strlen(" busy "));
    EACH_POINTER (const struct strip, strip, strips->kept)
        draw_strip(&drawing, strip);
    draw_axis(&drawing);
    draw_legend(&drawing);
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "Timeline of steady state; a column is %s",
                    words_ns((drawing.end - drawing.start) / drawing.columns).text);
    if (strips->kept->len < strips->seen)
        g_string_append_printf(title, " (the %u most idle of %s GPUs; see --rank and --all)",
                               strips->kept->len, words_count(strips->seen).text);
    struct table table = {.title = intern(title->str),
                          .rows = json_array(),
                          .sketch = g_string_free(drawing.text, FALSE),
                          .inks = g_string_free(drawing.inks, FALSE)};
    g_array_append_val(document->tables, table);
}

static void finish(void *state, struct analysis_context *context)
{
    struct strips *strips = state;
    if (strips->kept->len)
        add_table(strips, context->document);
    g_ptr_array_unref(strips->kept);
    g_ptr_array_unref(strips->own);
    g_free(strips);
}

const struct analysis strips_analysis = {.start = start, .visit_timeline = visit, .finish = finish};
