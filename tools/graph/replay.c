/* Shares the replays among threads and shards. Shards wait for each other in each round, so a
 * thread there makes several passes side by side, which share their rounds. */
#include "tools/graph/replay.h"

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/graph/replay_pass.h"
#include "tools/graph/rounds.h"
#include "tools/trace/distributed/mail.h"

#define SIDE_BY_SIDE_MAX 8

struct passes {
    const struct graph *graph;
    struct replay *replays;
    guint count;
    guint side_by_side; /* the passes of one thread */
    GArray *expiries;   /* guint: the pages of this shard, by their last run */
    GPtrArray *remedies;
};

static void wire_times(struct wire *wire, uint32_t node, void *own)
{
    EACH_POINTER (struct replay_pass, pass, (GPtrArray *)own)
        replay_pass_wire(wire, pass, node);
}

static void *run_passes(void *state, guint item)
{
    const struct passes *passes = state;
    const guint most = passes->side_by_side * TRACKS;
    const guint end = MIN(passes->count, (item + 1) * most);
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    SCOPED(rounds) rounds = rounds_open(passes->graph, team_tag_of(item), wire_times, own);
    struct cursor runs = cursor_of(&passes->graph->order);
    uint64_t number = 0;
    for (guint first = item * most; first < end; first += TRACKS)
        g_ptr_array_add(own, replay_pass_begin(passes->graph, passes->expiries,
                                               passes->replays + first, MIN(TRACKS, end - first)));
    for (const struct run_of_nodes *run; (run = cursor_next(&runs)); number++) {
        rounds_reach(&rounds, number);
        EACH_POINTER (struct replay_pass, pass, own)
            replay_pass_run(pass, *run, number, &runs);
    }
    rounds_reach(&rounds, number);
    cursor_close(&runs);
    EACH_POINTER (struct replay_pass, pass, own)
        replay_pass_end(pass);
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
