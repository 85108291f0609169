/* Fetching a large graph costs more than adding up its times. So one pass works out several
 * replays, each in a *track*. A pass keeps its copy of a page only from the page's first node in
 * the order until the last node that depends on the page. Shards wait for each other in each round,
 * so a thread there makes several passes side by side, which share their rounds. */
#include "tools/graph/replay.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/graph/rounds.h"
#include "tools/trace/distributed/mail.h"

#define TRACKS 4
#define SIDE_BY_SIDE_MAX 8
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
    guint expired; /* an index into the expiries */
    double ends[TRACKS];
};

struct passes {
    const struct graph *graph;
    struct replay *replays;
    guint count;
    guint side_by_side; /* the passes of one thread */
    GArray *expiries;   /* guint: the pages of this shard, by their last run */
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

static void begin_pass(struct replay_pass *pass, const struct passes *passes, guint first)
{
    const struct graph *graph = passes->graph;
    *pass = (struct replay_pass){graph,
                                 passes->replays + first,
                                 MIN(TRACKS, passes->count - first),
                                 g_new0(struct limits, graph->activities->len),
                                 g_new0(struct copy_of_page *, graph->pages->count),
                                 .edits = g_array_new(FALSE, FALSE, sizeof(struct edit))};
    set_limits(pass);
    copy_page(pass, ORIGIN);
}

/* Gives up the pages that no run after this number needs. */
static void expire(struct replay_pass *pass, const GArray *expiries, uint64_t run)
{
    for (; pass->expired < expiries->len; pass->expired++) {
        const guint page = g_array_index(expiries, guint, pass->expired);
        if (PAGE_FACTS(pass->graph, page)->last_run > run)
            return;
        if (pass->copies[page])
            g_queue_push_tail(&pass->spares, g_steal_pointer(&pass->copies[page]));
    }
}

static void end_pass(struct replay_pass *pass, const struct passes *passes)
{
    for (guint track = 0; track < pass->tracks; track++)
        pass->replays[track].end = pass->ends[track];
    expire(pass, passes->expiries, UINT64_MAX);
    free_copy(pass->copies[ORIGIN]);
    g_free(pass->limits);
    g_free(pass->copies);
    g_list_free_full(pass->spares.head, free_copy);
    g_array_unref(pass->edits);
}

static void wire_times(struct wire *wire, uint32_t node, void *own)
{
    EACH (struct replay_pass, pass, (GArray *)own)
        WIRE(wire, copy_with(pass, node)->times[node % PAGE_NODES]);
}

static void *run_passes(void *state, guint item)
{
    const struct passes *passes = state;
    const guint most = passes->side_by_side * TRACKS;
    const guint count = (MIN(most, passes->count - item * most) + TRACKS - 1) / TRACKS;
    g_autoptr(GArray) own = g_array_set_size(ARRAY_OF(struct replay_pass), count);
    SCOPED(rounds) rounds = rounds_open(passes->graph, team_tag_of(item), wire_times, own);
    struct cursor runs = cursor_of(&passes->graph->order);
    uint64_t number = 0;
    for (guint i = 0; i < count; i++)
        begin_pass(&g_array_index(own, struct replay_pass, i), passes, item * most + i * TRACKS);
    for (const struct run_of_nodes *run; (run = cursor_next(&runs)); number++) {
        rounds_reach(&rounds, number);
        EACH (struct replay_pass, pass, own) {
            fetch_ahead(pass, &runs);
            replay_run(pass, *run, pass->ends);
            expire(pass, passes->expiries, number);
        }
    }
    rounds_reach(&rounds, number);
    cursor_close(&runs);
    EACH (struct replay_pass, pass, own)
        end_pass(pass, passes);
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

/* Each remedy is listed and sent once, however many replays have it. */
static void list_remedies(struct passes *passes)
{
    const struct team team = passes->graph->team;
    struct wire *wires = team_wires_new(team);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL); /* from 1 */
    for (guint rank = 1; rank < team.size; rank++) {
        WIRE(&wires[rank], passes->count);
        WIRE(&wires[rank], passes->side_by_side);
    }
    for (guint i = 0; i < 2 * passes->count; i++) {
        struct remedy *remedy = passes->replays[i / 2].remedies[i % 2];
        const bool is_new = remedy && !g_hash_table_contains(numbers, remedy);
        if (is_new) {
            g_ptr_array_add(passes->remedies, remedy);
            g_hash_table_insert(numbers, remedy, AS_POINTER(passes->remedies->len));
        }
        for (guint rank = 1; rank < team.size; rank++)
            (void)WIRED(&wires[rank], (guint)AS_NUMBER(g_hash_table_lookup(numbers, remedy)));
        if (is_new && team.size > 1)
            remedy_put_shares(wires, remedy, passes->graph);
    }
    for (guint rank = 1; rank < team.size; rank++)
        team_send(rank, &wires[rank]);
    team_wires_free(team, wires);
}

static void free_share(gpointer remedy)
{
    remedy_clear(remedy);
    g_free(remedy);
}

/* The caller frees the replays. */
static void receive_remedies(struct passes *passes)
{
    SCOPED(wire) wire = team_receive(0);
    WIRE(&wire, passes->count);
    WIRE(&wire, passes->side_by_side);
    passes->replays = g_new0(struct replay, passes->count);
    g_ptr_array_set_free_func(passes->remedies, free_share);
    for (guint i = 0; i < 2 * passes->count; i++) {
        const guint number = WIRED(&wire, (guint){0});
        if (number > passes->remedies->len) {
            const struct remedy share = remedy_take_share(&wire);
            g_ptr_array_add(passes->remedies, copy_of(&share, sizeof share));
        }
        passes->replays[i / 2].remedies[i % 2] =
            number ? passes->remedies->pdata[number - 1] : NULL;
    }
}

static void join_ends(const struct passes *passes)
{
    struct end {
        uint64_t replay;
        double time;
    };
    SCOPED(mail) mail = mail_new(passes->graph->team, MAIN_TAG, sizeof(struct end));
    for (guint i = 0; i < passes->count; i++)
        mail_post(&mail, 0, &(struct end){i, passes->replays[i].end});
    g_autoptr(GArray) ends = mail_deliver(&mail, NULL);
    EACH (const struct end, end, ends)
        passes->replays[end->replay].end = MAX(passes->replays[end->replay].end, end->time);
}

void replay_job(struct links *links, void *state)
{
    const struct graph *graph = links->graph;
    struct passes passes = state ? *(const struct passes *)state : (struct passes){.graph = graph};
    g_autoptr(GArray) expiries = passes.expiries = ARRAY_OF(guint);
    g_autoptr(GPtrArray) remedies = passes.remedies = g_ptr_array_new();
    (state ? list_remedies : receive_remedies)(&passes);
    for (guint page = ORIGIN + 1; page < graph->pages->count; page++)
        if (graph_holds(graph, page * PAGE_NODES))
            g_array_append_val(expiries, page);
    g_array_sort_with_data(expiries, by_last_run, (gpointer)graph);
    const guint items = 1 + (passes.count - 1) / (passes.side_by_side * TRACKS);
    progress_start("weighing fixes", (int64_t)(items * graph->order.len));
    pipeline_run(&(struct pipeline){&passes, remedies->len, .make = sort_remedy});
    pipeline_run(&(struct pipeline){&passes, items, .make = run_passes});
    join_ends(&passes);
    if (!state)
        g_free(passes.replays);
}

void replay_all(struct links *links, struct replay *replays, guint count)
{
    if (!count)
        return;
    const guint per_thread = 1 + (count - 1) / (TRACKS * task_threads());
    struct passes passes = {links->graph, replays, count,
                            .side_by_side =
                                links->team.size > 1 ? MIN(per_thread, SIDE_BY_SIDE_MAX) : 1};
    shards_run(links, replay_job, &passes);
}
