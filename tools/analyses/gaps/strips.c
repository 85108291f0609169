/* Collects the timeline of `gaps`: for each GPU, how busy it was and why not. */
#include <math.h>

#include "tools/analyses/analysis.h"
#include "tools/base/arrays.h"

#define GPUS_SHOWN 6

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
static void spread(struct strip *strip, enum strip_state state, int64_t start, int64_t end,
                   double ns)
{
    double scale = STRIP_BINS / (double)(strip->last - strip->first);
    double from = scale * (double)(start - strip->first);
    double to = scale * (double)(end - strip->first);
    for (int bin = (int)fmax(from, 0); bin < STRIP_BINS && bin < to; bin++)
        strip->ns[bin][state] += (float)(ns * (fmin(to, bin + 1) - fmax(from, bin)) / (to - from));
}

static void add_slice(void *state, const struct idle_slice *slice)
{
    const struct strips *strips = state;
    const struct call *call = slice->call;
    enum strip_state own = STRIP_HOST;
    while (own < STRIP_OTHER && strip_causes[own] != slice->cause)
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
            spread(strip, STRIP_BUSY, at, end, (double)(end - at));
        start = MAX(start, until);
    }
}

static void keep(struct strips *strips, struct strip *strip)
{
    GPtrArray *kept = strips->kept;
    g_ptr_array_add(kept, strip);
    strips->seen++;
    if (strips->context->shows_all || kept->len <= GPUS_SHOWN)
        return;
    guint busiest = 0;
    for (guint i = 1; i < kept->len; i++)
        if (((struct strip *)kept->pdata[i])->idle_ns <=
            ((struct strip *)kept->pdata[busiest])->idle_ns)
            busiest = i;
    g_ptr_array_remove_index(kept, busiest);
}

static void visit(void *state, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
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
        strip->start = run_time(strips->context->selection->timeline, timeline->process, first);
        strip->end = run_time(strips->context->selection->timeline, timeline->process, last);
        add_work(strip, timeline);
        g_ptr_array_add(strips->own, strip);
    }
    idle_explain(timeline, add_slice, strips);
    EACH_POINTER (struct strip, strip, strips->own)
        keep(strips, strip);
}

static void finish(void *state, struct analysis_results *results)
{
    struct strips *strips = state;
    if (strips->kept->len) {
        struct table table = {.rows = json_array(), .strips = g_new(struct strip_chart, 1)};
        *table.strips = (struct strip_chart){g_ptr_array_ref(strips->kept), strips->seen};
        g_array_append_val(results->document->tables, table);
    }
    g_ptr_array_unref(strips->kept);
    g_ptr_array_unref(strips->own);
    g_free(strips);
}

const struct analysis strips_analysis = {"strips",        SUBJECT_GAPS,   INPUT_TIMELINE,
                                         DETAIL_CHARTS,   .start = start, .visit = visit,
                                         .finish = finish};
