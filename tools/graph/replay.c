/* Fetching a large graph costs more than adding up its times. So one pass works out several
 * replays, each in a *track*. A pass keeps its copy of a page only from the page's first node in
 * the order until the last node that depends on the page. */
#include "tools/graph/replay.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/base/task.h"

#define TRACKS 4
#define RUNS_AHEAD 2
#define NODES_AHEAD 32
#define RUNS_PER_PROGRESS 65536

static void discount_page(struct graph *graph, guint page, const struct remedy *more, GArray *edits)
{
    struct node *nodes = graph_change(graph, page * PAGE_NODES);
    for (struct node *node = nodes; node < nodes + PAGE_NODES; node++) {
        const struct activity *activity = ACTIVITY(graph, node->activity);
        float *time = activity->role == ROLE_WORK ? &node->delay : &node->own;
        *time = time_plus(*time, -(float)activity->overhead_ns);
        if (activity->role == ROLE_WORK)
            node->lead = time_plus(node->lead, -(float)activity->overhead_ns);
    }
    remedy_edits_of(more, page, edits);
    EACH (const struct edit, edit, edits) {
        struct node *node = &nodes[edit->target];
        edit_apply(edit, &node->lead, &node->delay, &node->own);
    }
}

static void report_progress(uint64_t number)
{
    if (number % RUNS_PER_PROGRESS == 0)
        progress_add(RUNS_PER_PROGRESS);
}

uint32_t replay_discount(struct graph *graph, struct remedy *more)
{
    bool *is_discounted = g_new0(bool, graph->pages->count);
    g_autoptr(GArray) edits = ARRAY_OF(struct edit);
    struct cursor runs = cursor_of(&graph->order);
    uint32_t last = ORIGIN;
    double end = 0;
    uint64_t number = 0;
    remedy_sort(more);
    progress_start("finding the critical path", (int64_t)graph->order.len);
    for (const struct run_of_nodes *run; (run = cursor_next(&runs)); report_progress(++number)) {
        if (!is_discounted[run->first / PAGE_NODES])
            discount_page(graph, run->first / PAGE_NODES, more, edits);
        is_discounted[run->first / PAGE_NODES] = true;
        for (uint32_t id = run->first; id < run->end; id++) {
            struct node *node = graph_change(graph, id);
            double after_prev = TIME(graph, node->prev) + node->lead;
            double after_dep = TIME(graph, node->dep) + node->delay;
            node->time = MAX(after_prev, after_dep) + node->own;
            if (node->time >= end && ACTIVITY(graph, node->activity)->ends_run) {
                end = node->time;
                last = id;
            }
        }
    }
    cursor_close(&runs);
    g_free(is_discounted);
    return last;
}

struct values { /* of a node */
    float lead[TRACKS], delay[TRACKS], own[TRACKS];
};

struct limits { /* of an activity, indexed by the first four changes */
    float of[SCALE_OWN + 1][TRACKS];
    bool ends_run;
};

struct copy_of_page {
    const struct node *nodes;
    struct values *edited;
    guint edited_count, edited_room;
    uint16_t edited_at[PAGE_NODES]; /* an index into `edited`, plus 1 */
    double times[PAGE_NODES][TRACKS];
    struct node block[PAGE_NODES];
};

struct replay_pass {
    const struct graph *graph;
    struct replay *replays;
    guint tracks;
    struct limits *limits;
    struct copy_of_page **copies; /* by page */
    GArray *edits;
    GQueue spares;
};

struct passes {
    const struct graph *graph;
    struct replay *replays;
    guint count;
    GArray *expiries; /* guint: the pages, by their last run */
    GPtrArray *remedies;
};

static struct values values_of(const struct node *node)
{
    struct values values;
    for (int track = 0; track < TRACKS; track++) {
        values.lead[track] = node->lead;
        values.delay[track] = node->delay;
        values.own[track] = node->own;
    }
    return values;
}

static void edit_copy(struct copy_of_page *copy, const struct edit *edit, guint track)
{
    if (!copy->edited_at[edit->target]) {
        if (copy->edited_count == copy->edited_room)
            copy->edited = g_renew(struct values, copy->edited, copy->edited_room += 64);
        copy->edited[copy->edited_count++] = values_of(&copy->nodes[edit->target]);
        copy->edited_at[edit->target] = (uint16_t)copy->edited_count;
    }
    struct values *values = &copy->edited[copy->edited_at[edit->target] - 1];
    edit_apply(edit, &values->lead[track], &values->delay[track], &values->own[track]);
}

static struct copy_of_page *copy_page(struct replay_pass *pass, guint page)
{
    struct copy_of_page *copy = g_queue_pop_tail(&pass->spares);
    copy = copy ? copy : g_new0(struct copy_of_page, 1);
    copy->nodes = pages_peek(pass->graph->pages, page, copy->block);
    copy->edited_count = 0;
    memset(copy->edited_at, 0, sizeof copy->edited_at);
    for (guint i = 0; i < 2 * pass->tracks; i++) {
        const struct remedy *remedy = pass->replays[i / 2].remedies[i % 2];
        if (!remedy)
            continue;
        remedy_edits_of(remedy, page, pass->edits);
        EACH (const struct edit, edit, pass->edits)
            edit_copy(copy, edit, i / 2);
    }
    return pass->copies[page] = copy;
}

static void free_copy(gpointer copy)
{
    if (copy)
        g_free(((struct copy_of_page *)copy)->edited);
    g_free(copy);
}

static void set_limits(struct replay_pass *pass)
{
    const struct graph *graph = pass->graph;
    for (guint i = 0; i < graph->activities->len; i++) {
        pass->limits[i].ends_run = ACTIVITY(graph, i)->ends_run;
        for (int change = 0; change <= SCALE_OWN; change++)
            for (int track = 0; track < TRACKS; track++)
                pass->limits[i].of[change][track] = change == SCALE_OWN ? 1 : INFINITY;
    }
    for (guint i = 0; i < 2 * pass->tracks; i++) {
        const struct remedy *remedy = pass->replays[i / 2].remedies[i % 2];
        if (!remedy || !remedy->rules)
            continue;
        EACH (const struct edit, rule, remedy->rules) {
            float *limit = &pass->limits[rule->target].of[rule->change][i / 2];
            *limit = fminf(*limit, rule->value);
        }
    }
}

static const double *times_of(const struct replay_pass *pass, uint32_t id)
{
    return pass->copies[id / PAGE_NODES]->times[id % PAGE_NODES];
}

static void replay_run(struct replay_pass *pass, struct run_of_nodes run, double *restrict ends)
{
    const guint page = run.first / PAGE_NODES;
    struct copy_of_page *copy = pass->copies[page] ? pass->copies[page] : copy_page(pass, page);
    for (guint at = run.first % PAGE_NODES; at <= (run.end - 1) % PAGE_NODES; at++) {
        const struct node *node = &copy->nodes[at];
        const struct limits *most = &pass->limits[node->activity];
        const double *prev = times_of(pass, node->prev);
        const double *dep = times_of(pass, node->dep);
        struct values is =
            copy->edited_at[at] ? copy->edited[copy->edited_at[at] - 1] : values_of(node);
        double times[TRACKS];
        for (int i = 0; i < TRACKS; i++) {
            is.lead[i] = MIN(is.lead[i], most->of[CAP_LEAD][i]);
            is.delay[i] = MIN(is.delay[i], most->of[CAP_DELAY][i]);
            is.own[i] = MIN(is.own[i] * most->of[SCALE_OWN][i], most->of[CAP_OWN][i]);
        }
        for (int i = 0; i < TRACKS; i++)
            times[i] = MAX(prev[i] + is.lead[i], dep[i] + is.delay[i]) + is.own[i];
        memcpy(copy->times[at], times, sizeof times);
        if (most->ends_run)
            for (int i = 0; i < TRACKS; i++)
                ends[i] = MAX(ends[i], times[i]);
    }
}

/* With many ranks, consecutive runs lie far apart in memory. Without prefetching, cache misses
 * would take most of the time. */
static void fetch_ahead(const struct replay_pass *pass, const struct cursor *runs)
{
    const struct run_of_nodes *run = (const struct run_of_nodes *)(void *)runs->at + RUNS_AHEAD;
    const struct copy_of_page *copy =
        (const char *)run < runs->filled ? pass->copies[run->first / PAGE_NODES] : NULL;
    if (!copy)
        return;
    const guint first = run->first % PAGE_NODES;
    __builtin_prefetch(&copy->edited_at[first]);
    for (guint at = first; at < first + MIN(run->end - run->first, NODES_AHEAD); at++) {
        __builtin_prefetch(&copy->nodes[at]);
        __builtin_prefetch(copy->times[at], 1);
    }
}

static void *run_pass(void *state, guint item)
{
    const struct passes *passes = state;
    const struct graph *graph = passes->graph;
    struct replay_pass pass = {graph,
                               passes->replays + item * TRACKS,
                               MIN(TRACKS, passes->count - item * TRACKS),
                               g_new0(struct limits, graph->activities->len),
                               g_new0(struct copy_of_page *, graph->pages->count),
                               g_array_new(FALSE, FALSE, sizeof(struct edit)),
                               G_QUEUE_INIT};
    const guint *expiries = (const guint *)(void *)passes->expiries->data;
    struct cursor runs = cursor_of(&graph->order);
    double ends[TRACKS] = {0};
    uint64_t number = 0;
    guint expired = 0;
    set_limits(&pass);
    copy_page(&pass, ORIGIN);
    for (const struct run_of_nodes *run; (run = cursor_next(&runs)); report_progress(++number)) {
        fetch_ahead(&pass, &runs);
        replay_run(&pass, *run, ends);
        for (; expired < passes->expiries->len &&
               PAGE_FACTS(graph, expiries[expired])->last_run <= number;
             expired++)
            if (pass.copies[expiries[expired]])
                g_queue_push_tail(&pass.spares, pass.copies[expiries[expired]]);
    }
    for (guint track = 0; track < pass.tracks; track++)
        pass.replays[track].end = ends[track];
    cursor_close(&runs);
    free_copy(pass.copies[ORIGIN]);
    g_free(pass.limits);
    g_free(pass.copies);
    g_list_free_full(pass.spares.head, free_copy);
    g_array_unref(pass.edits);
    return NULL;
}

static void *sort_remedy(void *state, guint item)
{
    remedy_sort(((struct passes *)state)->remedies->pdata[item]);
    return NULL;
}

static int by_last_run(gconstpointer a, gconstpointer b, gpointer state)
{
    const struct graph *graph = state;
    return COMPARE(PAGE_FACTS(graph, *(const guint *)a)->last_run,
                   PAGE_FACTS(graph, *(const guint *)b)->last_run);
}

void replay_all(const struct graph *graph, struct replay *replays, guint count)
{
    if (!count)
        return;
    struct passes passes = {graph, replays, count, ARRAY_OF(guint), g_ptr_array_new()};
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < 2 * count; i++)
        if (replays[i / 2].remedies[i % 2] &&
            g_hash_table_add(known, replays[i / 2].remedies[i % 2]))
            g_ptr_array_add(passes.remedies, replays[i / 2].remedies[i % 2]);
    for (guint page = ORIGIN + 1; page < graph->pages->count; page++)
        g_array_append_val(passes.expiries, page);
    g_array_sort_with_data(passes.expiries, by_last_run, (gpointer)graph);
    const guint items = (count + TRACKS - 1) / TRACKS;
    progress_start("weighing fixes", (int64_t)(items * graph->order.len));
    pipeline_run(&(struct pipeline){&passes, passes.remedies->len, .make = sort_remedy});
    pipeline_run(&(struct pipeline){&passes, items, .make = run_pass});
    g_array_unref(passes.expiries);
    g_ptr_array_unref(passes.remedies);
}
