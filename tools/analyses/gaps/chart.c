/* Collects the timeline of `gaps`: for each GPU, how busy it was and why not. */
#include <math.h>

#include "tools/analyses/analysis.h"

#define GPUS_SHOWN 6

struct charting {
    struct gap_chart chart;
    guint first; /* the index of the first row that belongs to the process being visited */
};

/* Spreads `ns` evenly over an interval. */
static void add_to_bins(struct chart_row *row, enum chart_state state, int64_t start, int64_t end,
                        double ns)
{
    double scale = CHART_BINS / (double)(row->last - row->first);
    double from = scale * (double)(start - row->first);
    double to = scale * (double)(end - row->first);
    for (int bin = (int)fmax(from, 0); bin < CHART_BINS && bin < to; bin++)
        row->ns[bin][state] += (float)(ns * (fmin(to, bin + 1) - fmax(from, bin)) / (to - from));
}

static void add_slice(void *state, const struct idle_slice *slice)
{
    const struct charting *charting = state;
    const struct call *call = slice->call;
    enum chart_state own = CHART_HOST;
    while (own < CHART_OTHER && chart_causes[own] != slice->cause)
        own++;
    if (slice->cause == IDLE_UNSEEN_WORK)
        own = CHART_BUSY;
    int64_t start = slice->gap_start;
    int64_t end = slice->gap_end;
    if (call) { /* The slice lies in that call, or just before it. */
        bool is_before = slice->cause == IDLE_HOST_WORK || slice->cause == IDLE_PAGING;
        start = MAX(start, MIN(is_before ? call->start - slice->ns : call->start, end - slice->ns));
        end = MIN(end, start + slice->ns);
    }
    for (guint i = charting->first; i < charting->chart.rows->len; i++) {
        struct chart_row *row = charting->chart.rows->pdata[i];
        if (row->device == slice->device) {
            add_to_bins(row, own, start, end, (double)slice->ns);
            row->idle_ns += own == CHART_BUSY ? 0 : (double)slice->ns;
        }
    }
}

static void add_work(struct chart_row *row, const struct timeline *timeline)
{
    int64_t start = row->first;
    EACH (const struct work, work, timeline->work) {
        int64_t until = MIN(work->end, row->last);
        if (work->device != row->device)
            continue;
        start = MAX(start, work->start);
        for (int64_t at = start, end; spans_next_free(&timeline->hidden, &at, &end, until);
             at = end)
            add_to_bins(row, CHART_BUSY, at, end, (double)(end - at));
        start = MAX(start, until);
    }
}

static void add_prefetches(struct chart_row *row, const struct timeline *timeline)
{
    EACH (const struct work, work, timeline->unseen)
        if (work->kind == WORK_PREFETCH && work->device == row->device)
            add_to_bins(row, CHART_BUSY, work->start, work->end,
                        (double)timeline_shown_ns(timeline, work->start, work->end));
}

static void drop_busiest(GPtrArray *kept)
{
    guint busiest = 0;
    for (guint i = 1; i < kept->len; i++)
        if (((struct chart_row *)kept->pdata[i])->idle_ns <=
            ((struct chart_row *)kept->pdata[busiest])->idle_ns)
            busiest = i;
    g_ptr_array_remove_index(kept, busiest);
}

static void visit(void *state, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    const struct run *run = analysis_timeline_run(batch->context);
    struct charting *charting = state;
    struct gap_chart *chart = &charting->chart;
    int64_t first = 0;
    int64_t last = 0;
    for (int64_t at = timeline->steady_start, end;
         spans_next_free(&timeline->hidden, &at, &end, timeline->steady_end); at = last = end)
        first = first ? first : at;
    if (last <= first)
        return;
    chart->rows = chart->rows ? chart->rows : g_ptr_array_new_with_free_func(g_free);
    charting->first = chart->rows->len;
    chart->gpus += timeline->devices->len;
    EACH (const struct device, device, timeline->devices) {
        struct chart_row *row = g_new(struct chart_row, 1);
        *row = (struct chart_row){batch->process, device->ordinal, first, last, .idle_ns = 0};
        row->start = run_time(run, batch->process, first);
        row->end = run_time(run, batch->process, last);
        add_work(row, timeline);
        add_prefetches(row, timeline);
        g_ptr_array_add(chart->rows, row);
    }
    idle_explain(timeline, add_slice, charting);
    while (!batch->context->shows_all && chart->rows->len > GPUS_SHOWN)
        drop_busiest(chart->rows);
}

static void finish(void *state, struct analysis_results *results)
{
    struct gap_chart *chart = &((struct charting *)state)->chart;
    if (chart->gpus) {
        struct table table = {.rows = json_array(), .chart = copy_of(chart, sizeof *chart)};
        g_array_append_val(results->document->tables, table);
    } else {
        g_clear_pointer(&chart->rows, g_ptr_array_unref);
    }
}

const struct analysis gap_chart_analysis = {"gap chart",
                                            SUBJECT_GAPS,
                                            INPUT_TIMELINE,
                                            DETAIL_CHARTS,
                                            .visit = visit,
                                            .finish = finish,
                                            .state_size = sizeof(struct charting)};
