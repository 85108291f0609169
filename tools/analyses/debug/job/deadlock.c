/* Finds the cycles among the stuck ranks of the wait-for graph. Cycles that run through the same
 * source lines make one `mpi-deadlock`, or one `nccl-deadlock` if a rank on them waits for NCCL. */
#include "tools/analyses/debug/job/job.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define RANKS_NAMED 8 /* in the message */
#define EDGES_SHOWN 5 /* each with its source line */

struct edge {
    struct rank_state *rank, *next;
    const struct thread *thread;
    const struct need *need;
};

struct deadlock { /* keyed by a hash of the sites on its cycles */
    struct group_key key;
    GPtrArray *ranks;
    GArray *cycle; /* the edges of the first one */
    int cycles;
    bool has_nccl;
};

/* The first edge from a stuck rank to a stuck rank. There always is one. */
static struct edge edge_from(struct rank_state *rank)
{
    EACH_POINTER (const struct thread, thread, rank->waiters)
        EACH (const struct need, need, thread->needs)
            if (need_is_hopeless(need))
                EACH_POINTER (struct rank_state, other, need->ranks)
                    if (other->is_stuck)
                        return (struct edge){rank, other, thread, need};
    g_assert_not_reached();
}

/* A cycle is shown from its most informative edge. One rank that waits for a message says more than
 * the many ranks that wait for that rank in a collective. */
static int weight_of(const struct edge *edge)
{
    const struct operation *operation = edge->need->operation;
    return !operation ? 0 : operation->kind == POST_COLLECTIVE ? 1 : 2;
}

/* With NCCL, that is the rank which differs: it waits for most others, or elsewhere than in NCCL.
 */
static int weight_with_nccl(const struct edge *edge)
{
    return 2 * (int)edge->need->ranks->len + !need_is_of_nccl(edge->need);
}

/* `edges` is indexed by rank. */
static void add_cycle(struct groups *deadlocks, const struct edge *edges, const struct edge *first)
{
    const struct edge *edge = first;
    const struct edge *start = first;
    const struct edge *odd = first;
    uint64_t sites = 0;
    bool has_nccl = false;
    do {
        sites += XXH3_64bits(&edge->thread->call_site, sizeof(void *));
        start = weight_of(edge) > weight_of(start) ? edge : start;
        odd = weight_with_nccl(edge) > weight_with_nccl(odd) ? edge : odd;
        has_nccl |= need_is_of_nccl(edge->need);
    } while ((edge = &edges[edge->next->process.rank]) != first);
    struct deadlock *deadlock =
        PROCESS_GROUP(struct deadlock, deadlocks, (struct group_key){.kind = (int64_t)sites}, NULL);
    if (!deadlock->cycles++)
        deadlock->cycle = ARRAY_OF(struct edge);
    deadlock->has_nccl |= has_nccl;
    edge = start = has_nccl ? odd : start;
    do {
        g_ptr_array_add(deadlock->ranks, edge->rank);
        edge->rank->is_deadlocked = true;
        if (deadlock->cycles == 1)
            g_array_append_val(deadlock->cycle, *edge);
    } while ((edge = &edges[edge->next->process.rank]) != start);
}

/* One edge is followed from each stuck rank, so every walk ends in a cycle. */
static void find_cycles(const struct job *job, struct groups *deadlocks)
{
    const int count = (int)job->ranks->len;
    struct edge *edges = g_new0(struct edge, count);
    int *walks = g_new0(int, count); /* the walk that reached each rank, from 1 */
    for (int start = 0; start < count; start++) {
        int at = start;
        for (; job_rank(job, at)->is_stuck && !walks[at]; at = edges[at].next->process.rank) {
            walks[at] = start + 1;
            edges[at] = edge_from(job_rank(job, at));
        }
        if (walks[at] == start + 1)
            add_cycle(deadlocks, edges, &edges[at]);
    }
    g_free(edges);
    g_free(walks);
}

/* A rank on a cycle may wait for further stuck ranks. Those are part of the deadlock too. */
static void add_awaited(GPtrArray *ranks, const struct rank_state *rank)
{
    EACH_POINTER (const struct thread, thread, rank->waiters) {
        EACH (const struct need, need, thread->needs) {
            if (!need_is_hopeless(need))
                continue;
            EACH_POINTER (struct rank_state, other, need->ranks) {
                if (other->is_stuck && !other->is_deadlocked)
                    g_ptr_array_add(ranks, other);
                other->is_deadlocked |= other->is_stuck;
            }
        }
    }
}

/* The line to change is that of the operation, and not that of the CUDA call which waits for it. */
static const struct site *site_of(const struct edge *edge)
{
    return need_is_of_nccl(edge->need) ? edge->need->operation->site : edge->thread->call_site;
}

/* `shown` holds the sites whose source lines the finding has already. */
static void mention_edge(struct finding *finding, const struct job *job, const struct edge *edge,
                         GHashTable *shown)
{
    const struct site *site = edge->thread->call_site;
    const struct operation *operation = edge->need->operation;
    bool is_new = g_hash_table_add(shown, (gpointer)site_alone(site));
    const struct place place = is_new ? site->place : (struct place){0};
    const char *who = capitalized(process_text(&edge->rank->process));
    if (edge->thread == &edge->rank->finalizer) {
        finding_add_place(finding, place, "%s has called %s at %s, and communicates no more.", who,
                          edge->thread->function->name, site_label(site));
        return;
    }
    finding_add_place(finding, place, "%s %s %s at %s for %s.", who,
                      edge->thread->activity == ACTIVITY_POLLING ? "polls with" : "waits in",
                      edge->thread->function->name, site_label(site), need_text(job, edge->need));
    if (!operation || operation->post_call == operation->wait_call)
        return;
    const bool is_new_post = g_hash_table_add(shown, (gpointer)site_alone(operation->site));
    if (is_new_post || need_is_of_nccl(edge->need))
        finding_add_place(finding, is_new_post ? operation->site->place : (struct place){0},
                          "That was posted by %s at %s.",
                          operation->captured_at ? "the launch of a graph"
                                                 : operation->function->name,
                          site_label(operation->site));
}

static bool are_in_same_call(const struct thread *a, const struct thread *b)
{
    return a->call_site == b->call_site && a->function == b->function;
}

/* Of a long series of ranks in the same call, only the first is described in full. */
static void mention_cycle(struct finding *finding, const struct job *job, const GArray *cycle)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    const struct edge *edges = &g_array_index(cycle, struct edge, 0);
    g_hash_table_add(shown, (gpointer)site_alone(site_of(edges)));
    for (guint i = 0, count = 0; i < cycle->len; count++) {
        g_autoptr(GPtrArray) rest = g_ptr_array_new();
        const bool is_last = count == EDGES_SHOWN;
        guint end = i + 1;
        while (end < cycle->len &&
               (is_last || are_in_same_call(edges[i].thread, edges[end].thread)))
            g_ptr_array_add(rest, edges[end++].rank);
        mention_edge(finding, job, &edges[i], shown);
        if (rest->len > 1)
            finding_add_place(finding, (struct place){0},
                              is_last ? "The cycle goes on through %s."
                                      : "So it is with %s, each waiting for the next.",
                              process_set_text(rest));
        i = rest->len > 1 ? end : i + 1;
    }
}

static const char *fix_for(const GArray *cycle)
{
    unsigned kinds = 0;
    EACH (const struct edge, edge, cycle) {
        const struct operation *operation = edge->need->operation;
        if (!operation && edge->need->needs_all)
            return "One rank has finished while another still expects something of it. Check the "
                   "peers, tags and loop counts on both sides.";
        if (operation && operation->kind == POST_NOTHING)
            return "Pair each MPI_Win_post with an MPI_Win_start, each MPI_Win_wait with an "
                   "MPI_Win_complete, and each lock with an unlock, before other calls that wait.";
        kinds |= 1U << (operation && operation->kind < POST_NOTHING ? operation->kind : POST_RECV);
    }
    if (kinds == 1U << POST_SEND)
        return "All send before they receive, which works only while the library buffers the "
               "messages. Use MPI_Sendrecv, or post an MPI_Irecv before sending.";
    if (kinds == 1U << POST_RECV)
        return "All wait to receive before they send. Send first with MPI_Isend, or use "
               "MPI_Sendrecv.";
    if (kinds == 1U << POST_COLLECTIVE)
        return "Let all ranks make their collective calls in one order, also across communicators.";
    if (kinds & 1U << POST_COLLECTIVE)
        return "One rank is in a collective call that another reaches only after a message. Finish "
               "the messages before the collective on all ranks, or after it on all.";
    return "Let the ranks send and receive in the same order and with the same tags, or post all "
           "with MPI_Isend and MPI_Irecv before waiting.";
}

static const char *nccl_fix_for(const GArray *cycle)
{
    bool has_messages = false;
    EACH (const struct edge, edge, cycle) {
        if (!need_is_of_nccl(edge->need))
            return "Let all ranks make their NCCL calls and their blocking MPI calls in the same "
                   "order. Look for a call under a condition that depends on the rank.";
        has_messages |= edge->need->operation->kind != POST_COLLECTIVE;
    }
    return has_messages ? "Put the sends and receives that must run at the same time between "
                          "ncclGroupStart and ncclGroupEnd, and give each send a receive."
                        : "Let all ranks make their NCCL calls in one order, also across "
                          "communicators.";
}

static char *message_for(const struct deadlock *deadlock)
{
    const struct edge *edges = &g_array_index(deadlock->cycle, struct edge, 0);
    char *text = g_strdup(deadlock->cycle->len == 1 ? "A rank waits for itself: "
                                                    : "Ranks wait for each other in a cycle: ");
    int64_t shortest_ns = INT64_MAX;
    const char *doubt = "";
    for (guint i = 0; i < deadlock->cycle->len; i++) {
        const struct rank_state *rank = edges[i].rank;
        if (edges[i].thread != &rank->finalizer)
            shortest_ns = MIN(shortest_ns, edges[i].thread->duration_ns);
        if (i <= RANKS_NAMED && deadlock->cycle->len > 1)
            text_append(&text, "%s -> ",
                        i < RANKS_NAMED ? interned("%d", rank->process.rank) : "...");
        if (edges[i].thread->activity == ACTIVITY_POLLING)
            doubt = " Only a loop of polls that gives up could still end it.";
        else if (rank->has_idle_threads)
            doubt = " Only a thread that has been quiet since could still end it.";
        else if (!rank->exit.is_exact && !*doubt)
            doubt = " Not all their calls are in the trace, so this is likely but not proved.";
    }
    text_append(&text, "%d. That has lasted %s.%s", edges->rank->process.rank,
                duration_text(shortest_ns), doubt);
    if (deadlock->cycles > 1)
        text_append(&text, " %s on the same lines.",
                    words_of(deadlock->cycles - 1, "more cycle lies", "more cycles lie").text);
    return text;
}

static json_t *cycle_json(const GArray *cycle)
{
    json_t *edges = json_array();
    EACH (const struct edge, edge, cycle) {
        const struct operation *operation = edge->need->operation;
        int tag = operation ? operation->tag : TAG_ANY;
        json_t *object = OBJECT_OF("rank", edge->rank->process.rank, "waits_for",
                                   edge->next->process.rank, "call", edge->thread->function->name,
                                   "comm", operation ? json_integer(operation->comm) : json_null(),
                                   "tag", cell_if(tag != TAG_ANY, tag), "posted",
                                   operation ? place_json(&operation->site->place) : json_null());
        json_array_append_new(edges, with_place(object, &edge->thread->call_site->place));
    }
    return edges;
}

void deadlocks_report(struct job *job, struct analysis_results *results)
{
    SCOPED(groups) deadlocks = {0};
    find_cycles(job, &deadlocks);
    EACH_POINTER (const struct deadlock, deadlock, deadlocks.all) {
        g_autoptr(GArray) cycle = deadlock->cycle;
        for (guint i = 0; i < deadlock->ranks->len; i++)
            add_awaited(deadlock->ranks, deadlock->ranks->pdata[i]);
        struct finding *finding =
            fault_add(results, deadlock->has_nccl ? FINDING_NCCL_DEADLOCK : FINDING_MPI_DEADLOCK,
                      deadlock->ranks, site_of(&g_array_index(cycle, struct edge, 0)));
        finding->message = message_for(deadlock);
        finding->fix = g_strdup(deadlock->has_nccl ? nccl_fix_for(cycle) : fix_for(cycle));
        finding->evidence = OBJECT_OF("cycle", cycle_json(cycle), "cycles", deadlock->cycles);
        mention_cycle(finding, job, cycle);
    }
}
