/* Adds the dependencies between ranks to the graph: a call that completes a message or a collective
 * waits for its partners. Messages are matched channel by channel, but linked slab by slab. */
#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/graph/ends.h"

#define SLOW_SEND_NS 20000 /* a message whose sender waited this long has needed its receiver */
#define NEEDS_COMPARED 32  /* of one call, to find one that it has twice */

struct pair {
    struct calls {
        uint32_t post, done;
    } send, receive;
    bool is_long;
};

struct meeting {   /* of all ranks */
    uint32_t node; /* of the first */
    uint64_t at;
};

struct need {
    struct wait wait; /* whose `late` is ORIGIN if the call was there in time */
    uint32_t dep;
};

struct matcher {
    struct links *links;
    GArray *needs;          /* of the slab in hand */
    struct sequence *pairs; /* by slab */
    GArray *meetings;
    struct sequence meeting_nodes;
};

/* `late` is the call to blame, and `dep` the node that stands for it. False if it began only after
 * the waiter had returned, by more than the clocks can be off. */
static bool await(struct matcher *matcher, uint32_t waiter, uint32_t dep, uint32_t late,
                  enum wait_kind kind)
{
    const struct graph *graph = matcher->links->graph;
    if (!waiter)
        return true;
    double early = TIME(graph, late) - NODE(graph, late)->own - TIME(graph, waiter);
    if (early > 0 && early > (double)(MAX(graph_member_of(graph, waiter)->process->clock.error, 0) +
                                      MAX(graph_member_of(graph, late)->process->clock.error, 0)))
        return false;
    struct need need = {{waiter, TIME(graph, late) > TIME(graph, waiter - 1) ? late : ORIGIN, kind},
                        dep};
    g_array_append_val(matcher->needs, need);
    return true;
}

/* A call that completes several requests has waited for the last of them. A rank that is late to
 * receive is mostly late to send too, which says more. */
static bool says_more(const struct graph *graph, const struct wait *wait, const struct wait *than)
{
    return TIME(graph, wait->late) - (wait->kind == WAIT_LATE_RECEIVER ? SLOW_SEND_NS : 0) >
           TIME(graph, than->late) - (than->kind == WAIT_LATE_RECEIVER ? SLOW_SEND_NS : 0);
}

static bool is_known(const struct need *first, const struct need *need)
{
    for (const struct need *other = need; other > first && need - other < NEEDS_COMPARED;)
        if ((--other)->dep == need->dep)
            return true;
    return false;
}

/* Call by call, so that the joins of each lie in a row. */
static void meet_needs(struct matcher *matcher)
{
    struct graph *graph = matcher->links->graph;
    array_sort_by_number(matcher->needs);
    const struct need *need = (const struct need *)(void *)matcher->needs->data;
    for (guint left = matcher->needs->len; left;) {
        const struct need *first = need;
        const uint32_t waiter = first->wait.waiter;
        const struct wait *last = NULL;
        for (; left && need->wait.waiter == waiter; need++, left--) {
            if (!is_known(first, need))
                graph_depend(graph, waiter, need->dep, 0);
            if (need->wait.late && (!last || says_more(graph, &need->wait, last)))
                last = &need->wait;
        }
        if (last)
            SEQUENCE_ADD(&g_array_index(matcher->links->waits, struct sequence,
                                        graph_slab_of(graph, waiter)),
                         *last);
    }
    g_array_set_size(matcher->needs, 0);
}

/* A long message moves only while both ranks are in MPI, so each may wait for the other's wait. */
static void match_message(struct matcher *matcher, const struct pair *pair)
{
    struct links *links = matcher->links;
    const struct calls *send = &pair->send;
    const struct calls *receive = &pair->receive;
    const struct graph *graph = links->graph;
    if (!await(matcher, receive->done, send->post, send->post, WAIT_LATE_SENDER)) {
        links->unmatched += 2;
        return;
    }
    bool is_blocking = send->done == send->post + 1;
    if (!pair->is_long &&
        !(is_blocking && TIME(graph, receive->post) - TIME(graph, send->post) > SLOW_SEND_NS))
        return;
    if (!receive->done ||
        !await(matcher, send->done, receive->done - 1, receive->done - 1, WAIT_LATE_RECEIVER))
        await(matcher, send->done, receive->post, receive->post, WAIT_LATE_RECEIVER);
    if (send->done && receive->done && !is_blocking &&
        TIME(graph, send->done - 1) > TIME(graph, receive->done - 1))
        await(matcher, receive->done, send->done - 1, send->done - 1, WAIT_LATE_SENDER);
}

static void add_pair(void *state, const struct matched_message *message)
{
    struct matcher *matcher = state;
    const struct end *send = message->send;
    const struct end *receive = message->receive;
    struct pair pair = {0}; /* its padding may be written to disk */
    pair.send = (struct calls){send->post, send->done};
    pair.receive = (struct calls){receive->post, receive->done};
    pair.is_long = send->is_long;
    matcher->links->unmatched -= 2;
    SEQUENCE_ADD(&matcher->pairs[graph_slab_of(matcher->links->graph, receive->post)], pair);
}

static int by_time(gconstpointer a, gconstpointer b, gpointer state)
{
    const struct graph *graph = state;
    return COMPARE(TIME(graph, *(const uint32_t *)a), TIME(graph, *(const uint32_t *)b));
}

/* Who the neighbours are is not recorded. A rank has waited for the last to enter before it left.
 */
static void match_neighbours(struct matcher *matcher, const struct end *first,
                             const struct end *end)
{
    struct links *links = matcher->links;
    g_autoptr(GArray) posts = ARRAY_OF(uint32_t);
    for (const struct end *part = first; part < end; part++)
        g_array_append_val(posts, part->post);
    g_array_sort_with_data(posts, by_time, links->graph);
    const uint32_t *all = &g_array_index(posts, uint32_t, 0);
    for (const struct end *part = first; part < end; part++) {
        guint low = 0;
        for (guint high = posts->len; high - low > 1;) {
            guint middle = low + (high - low) / 2;
            *(by_time(all + middle, &part->done, links->graph) <= 0 ? &low : &high) = middle;
        }
        await(matcher, part->done, all[low], all[low], WAIT_COLLECTIVE);
    }
}

static void match_collective(struct matcher *matcher, const struct end *first,
                             const struct end *end)
{
    struct graph *graph = matcher->links->graph;
    uint32_t all = ORIGIN;
    uint32_t latest = first->post;
    uint32_t root = ORIGIN;
    for (const struct end *part = first; part < end; part++) {
        all = first->flow == FLOW_FROM_ROOT ? ORIGIN : graph_join(graph, all, part->post);
        latest = TIME(graph, part->post) > TIME(graph, latest) ? part->post : latest;
        root = part->is_root ? part->post : root;
    }
    for (const struct end *part = first; part < end; part++) {
        if (first->flow == FLOW_FROM_ROOT && root && !part->is_root)
            await(matcher, part->done, root, root, WAIT_COLLECTIVE);
        else if (first->flow == FLOW_ALL_TO_ALL || (first->flow == FLOW_TO_ROOT && part->is_root))
            await(matcher, part->done, all, latest, WAIT_COLLECTIVE);
    }
}

static void link_collective(void *state, GArray *ends)
{
    struct matcher *matcher = state;
    struct links *links = matcher->links;
    array_order(ends, ends_compare);
    const struct end *first = &g_array_index(ends, struct end, 0);
    const struct end *end = first + ends->len;
    if (first->flow == FLOW_NEIGHBOURS)
        match_neighbours(matcher, first, end);
    else
        match_collective(matcher, first, end);
    if (end - first != links->ranks)
        return;
    g_array_append_val(matcher->meetings,
                       ((struct meeting){first->post, matcher->meeting_nodes.len}));
    for (const struct end *part = first; part < end; part++)
        SEQUENCE_ADD(&matcher->meeting_nodes, part->post);
}

static guint slab_of_end(void *state, const void *end)
{
    const struct matcher *matcher = state;
    return graph_slab_of(matcher->links->graph, ((const struct end *)end)->post);
}

static int by_first_node(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct meeting *)a)->node, ((const struct meeting *)b)->node);
}

/* Collectives on different communicators need not come in the same order in all ranks. */
static void order_meetings(struct matcher *matcher)
{
    const guint ranks = matcher->links->ranks;
    uint32_t *nodes = g_new0(uint32_t, ranks);
    uint32_t *before = g_new0(uint32_t, ranks);
    array_order(matcher->meetings, by_first_node);
    EACH (const struct meeting, meeting, matcher->meetings) {
        bool is_later = true;
        sequence_read(&matcher->meeting_nodes, meeting->at, ranks, nodes);
        for (guint rank = 0; rank < ranks; rank++)
            is_later &= nodes[rank] > before[rank];
        for (guint rank = 0; is_later && rank < ranks; rank++) {
            before[rank] = nodes[rank];
            SEQUENCE_ADD(&matcher->links->meetings, nodes[rank]);
        }
    }
    g_free(nodes);
    g_free(before);
}

void messages_link(struct links *links)
{
    if (!links->ranks || run_has_rank_twice(links->run))
        return;
    const guint slabs = links->graph->slab_ends->len;
    struct matcher matcher = {links, g_array_new(FALSE, FALSE, sizeof(struct need)),
                              g_new0(struct sequence, slabs), .meetings = ARRAY_OF(struct meeting)};
    progress_start("matching messages", slabs);
    links->unmatched = links->messages; /* until they find their partners */
    channels_match_messages(links->channels, add_pair, &matcher);
    for (guint slab = 0; slab < slabs; slab++) {
        struct cursor pairs = cursor_of(&matcher.pairs[slab]);
        for (const struct pair *pair; (pair = cursor_next(&pairs));)
            match_message(&matcher, pair);
        cursor_close(&pairs);
        sequence_clear(&matcher.pairs[slab]);
        channels_match_collectives(links->channels, link_collective, slab_of_end, slab, &matcher);
        meet_needs(&matcher);
        progress_add(1);
    }
    order_meetings(&matcher);
    g_free(matcher.pairs);
    g_array_unref(matcher.needs);
    g_array_unref(matcher.meetings);
    sequence_clear(&matcher.meeting_nodes);
}

/* A call's requests may have come from several slabs. */
GArray *links_waits(const struct links *links, const struct graph *graph, guint slab)
{
    const struct sequence *stored = &g_array_index(links->waits, struct sequence, slab);
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct wait));
    guint kept = 0;
    sequence_load(stored, 0, stored->len, waits);
    array_sort_by_number(waits);
    struct wait *all = (struct wait *)(void *)waits->data;
    EACH (const struct wait, wait, waits) {
        bool is_new = !kept || all[kept - 1].waiter != wait->waiter;
        kept += is_new;
        if (is_new || says_more(graph, wait, &all[kept - 1]))
            all[kept - 1] = *wait;
    }
    return g_array_set_size(waits, kept);
}
