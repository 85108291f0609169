/* A pass keeps its copy of a page only from the page's first node in the order until the last node
 * that depends on the page. */
#include "tools/graph/replay_pass.h"

#include <math.h>

#include "tools/base/arrays.h"

#define RUNS_AHEAD 2
#define NODES_AHEAD 32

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
    const GArray *expiries;
    guint expired; /* an index into the expiries */
    double ends[TRACKS];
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

static struct copy_of_page *copy_with(struct replay_pass *pass, uint32_t id)
{
    const guint page = id / PAGE_NODES;
    return pass->copies[page] ? pass->copies[page] : copy_page(pass, page);
}

static void replay_run(struct replay_pass *pass, struct run_of_nodes run, double *restrict ends)
{
    struct copy_of_page *copy = copy_with(pass, run.first);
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

struct replay_pass *replay_pass_begin(const struct graph *graph, const GArray *expiries,
                                      struct replay *replays, guint count)
{
    struct replay_pass *pass = g_new(struct replay_pass, 1);
    *pass = (struct replay_pass){graph,
                                 replays,
                                 count,
                                 g_new0(struct limits, graph->activities->len),
                                 g_new0(struct copy_of_page *, graph->pages->count),
                                 .edits = g_array_new(FALSE, FALSE, sizeof(struct edit)),
                                 .expiries = expiries};
    set_limits(pass);
    copy_page(pass, ORIGIN);
    return pass;
}

/* Gives up the pages that no run after this number needs. */
static void expire(struct replay_pass *pass, uint64_t run)
{
    for (; pass->expired < pass->expiries->len; pass->expired++) {
        const guint page = g_array_index(pass->expiries, guint, pass->expired);
        if (PAGE_FACTS(pass->graph, page)->last_run > run)
            return;
        if (pass->copies[page])
            g_queue_push_tail(&pass->spares, g_steal_pointer(&pass->copies[page]));
    }
}

void replay_pass_run(struct replay_pass *pass, struct run_of_nodes run, uint64_t number,
                     const struct cursor *later)
{
    fetch_ahead(pass, later);
    replay_run(pass, run, pass->ends);
    expire(pass, number);
}

void replay_pass_wire(struct wire *wire, struct replay_pass *pass, uint32_t node)
{
    WIRE(wire, copy_with(pass, node)->times[node % PAGE_NODES]);
}

void replay_pass_end(struct replay_pass *pass)
{
    for (guint track = 0; track < pass->tracks; track++)
        pass->replays[track].end = pass->ends[track];
    expire(pass, UINT64_MAX);
    free_copy(pass->copies[ORIGIN]);
    g_free(pass->limits);
    g_free(pass->copies);
    g_list_free_full(pass->spares.head, free_copy);
    g_array_unref(pass->edits);
    g_free(pass);
}
