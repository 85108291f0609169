/* Matches the ends of messages and the parts of collectives across ranks.
 *
 * MPI delivers the messages of one sender, communicator and tag in order, to the receives in the
 * order in which they were posted. Collectives carry their number on their communicator. */
#include "tools/analysis/replay/links.h"
#include "tools/arrays.h"

#define EAGER_BYTES_MOST 65536 /* a longer message is taken to need its receiver */
#define SLOW_SEND_NS 20000     /* and so is one whose sender waited this long */
#define ORDINAL_OF_INIT (-1)
#define ORDINAL_OF_FINALIZE INT64_MAX

enum flow {
    FLOW_SEND,
    FLOW_RECV,
    FLOW_ALL_TO_ALL,
    FLOW_FROM_ROOT,
    FLOW_TO_ROOT
};

struct end {
    int64_t comm;
    int64_t channel; /* a message's sender and receiver, or a collective's ordinal */
    int tag;
    uint32_t post, done; /* the nodes of the posting call, and of the completing call's return */
    uint8_t flow;        /* enum flow */
    bool is_root, is_long;
    bool is_whole; /* its process has all its messages, up to its end */
};

static enum flow flow_of(const struct message *message)
{
    if (message->kind != POST_COLLECTIVE)
        return message->kind == POST_SEND ? FLOW_SEND : FLOW_RECV;
    if (message->peer < 0)
        return FLOW_ALL_TO_ALL;
    return strstr(message->post->name, "cast") || strstr(message->post->name, "catter")
               ? FLOW_FROM_ROOT
               : FLOW_TO_ROOT;
}

static void add_start_and_end(struct links *links, const struct timeline *timeline)
{
    EACH (const struct call, call, timeline->calls) {
        bool is_init = call->kind == CALL_MPI && g_str_has_prefix(call->name, "MPI_Init");
        if (is_init || (call->kind == CALL_MPI && strcmp(call->name, "MPI_Finalize") == 0))
            g_array_append_val(
                links->ends,
                ((struct end){COMM_WORLD, is_init ? ORDINAL_OF_INIT : ORDINAL_OF_FINALIZE, 0,
                              call->node, call->node + 1, .flow = FLOW_ALL_TO_ALL}));
    }
}

void messages_add(struct links *links, const struct timeline *timeline)
{
    const struct process *process = timeline->process;
    const int64_t rank = process->rank;
    if (rank < 0)
        return;
    if (!links->ends)
        links->ends = ARRAY_OF(struct end);
    links->ranks++;
    add_start_and_end(links, timeline);
    EACH (const struct message, message, timeline->messages) {
        bool is_collective = message->kind == POST_COLLECTIVE;
        links->messages += !is_collective;
        if (!message->post || message->comm == COMM_NONE || (!is_collective && message->peer < 0)) {
            links->unmatched += !is_collective;
            continue;
        }
        struct end end = {
            .comm = message->comm,
            .channel = is_collective                ? message->ordinal
                       : message->kind == POST_SEND ? rank << 32 | message->peer
                                                    : (int64_t)message->peer << 32 | rank,
            .tag = message->tag,
            .post = message->post->node,
            .done =
                message->done && !message->done->is_unfinished ? message->done->node + 1 : ORIGIN,
            .flow = flow_of(message),
            .is_root = message->peer == rank,
            .is_long = message->bytes > EAGER_BYTES_MOST,
            .is_whole = !process->is_partial && !process->dropped};
        g_array_append_val(links->ends, end);
    }
}

static bool is_collective(const struct end *end)
{
    return end->flow >= FLOW_ALL_TO_ALL;
}

static int by_channel(const struct end *a, const struct end *b)
{
    return is_collective(a) != is_collective(b) ? COMPARE(is_collective(a), is_collective(b))
           : a->comm != b->comm                 ? COMPARE(a->comm, b->comm)
           : a->channel != b->channel           ? COMPARE(a->channel, b->channel)
                                                : COMPARE(a->tag, b->tag);
}

static int by_channel_and_post(const void *a, const void *b)
{
    const struct end *left = a;
    const struct end *right = b;
    int order = by_channel(left, right);
    if (!order && !is_collective(left))
        order = COMPARE(left->flow, right->flow);
    return order ? order : COMPARE(left->post, right->post);
}

/* `late` is the call to blame, and `dep` the node that stands for it. False if it began only after
 * the waiter had returned, by more than the clocks can be off. */
static bool await(struct links *links, uint32_t waiter, uint32_t dep, uint32_t late,
                  enum wait_kind kind)
{
    struct graph *graph = links->graph;
    if (!waiter)
        return true;
    double early = TIME(graph, late) - TIME(graph, waiter);
    if (early > 0 && early > (double)(MAX(graph_member_of(graph, waiter)->process->clock.error, 0) +
                                      MAX(graph_member_of(graph, late)->process->clock.error, 0)))
        return false;
    graph_depend(graph, waiter, dep, 0);
    if (TIME(graph, late) > TIME(graph, waiter - 1))
        g_array_append_val(links->waits, ((struct wait){waiter, late, kind}));
    return true;
}

/* A long message moves only while both ranks are in MPI, so each may wait for the other's wait. */
static void match_message(struct links *links, const struct end *send, const struct end *receive)
{
    const struct graph *graph = links->graph;
    if (!await(links, receive->done, send->post, send->post, WAIT_LATE_SENDER)) {
        links->unmatched += 2;
        return;
    }
    bool is_blocking = send->done == send->post + 1;
    if (!send->is_long &&
        !(is_blocking && TIME(graph, receive->post) - TIME(graph, send->post) > SLOW_SEND_NS))
        return;
    if (!receive->done ||
        !await(links, send->done, receive->done - 1, receive->done - 1, WAIT_LATE_RECEIVER))
        await(links, send->done, receive->post, receive->post, WAIT_LATE_RECEIVER);
    if (send->done && receive->done && !is_blocking &&
        TIME(graph, send->done - 1) > TIME(graph, receive->done - 1))
        await(links, receive->done, send->done - 1, send->done - 1, WAIT_LATE_SENDER);
}

static void match_messages(struct links *links, const struct end *sends, const struct end *end)
{
    const struct end *receives = sends;
    while (receives < end && receives->flow == FLOW_SEND)
        receives++;
    int64_t count = MIN(receives - sends, end - receives);
    if (2 * count != end - sends && !(sends->is_whole && end[-1].is_whole))
        count = 0;
    links->unmatched += end - sends - 2 * count;
    for (int64_t i = 0; i < count; i++)
        match_message(links, sends + i, receives + i);
}

static void match_collective(struct links *links, const struct end *first, const struct end *end)
{
    struct graph *graph = links->graph;
    uint32_t all = ORIGIN;
    uint32_t latest = first->post;
    uint32_t root = ORIGIN;
    for (const struct end *part = first; part < end; part++) {
        all = first->flow == FLOW_FROM_ROOT ? ORIGIN : graph_join(graph, all, part->post);
        latest = TIME(graph, part->post) > TIME(graph, latest) ? part->post : latest;
        root = part->is_root ? part->post : root;
    }
    bool is_meeting =
        first->comm == COMM_WORLD && end - first == links->ranks && first->flow == FLOW_ALL_TO_ALL;
    for (const struct end *part = first; part < end; part++) {
        if (first->flow == FLOW_FROM_ROOT && root && !part->is_root)
            await(links, part->done, root, root, WAIT_COLLECTIVE);
        else if (first->flow == FLOW_ALL_TO_ALL || (first->flow == FLOW_TO_ROOT && part->is_root))
            await(links, part->done, all, latest, WAIT_COLLECTIVE);
        if (is_meeting)
            g_array_append_val(links->meetings, part->post);
    }
}

static int by_waiter(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct wait *)a)->waiter, ((const struct wait *)b)->waiter);
}

/* A call that completes several requests has waited for the last of them. A rank that is late to
 * receive is mostly late to send too, which says more. */
static void keep_last_waits(struct links *links)
{
    struct wait *all = (struct wait *)(void *)links->waits->data;
    guint kept = 0;
    double latest = 0;
    g_array_sort(links->waits, by_waiter);
    EACH (const struct wait, wait, links->waits) {
        double time =
            TIME(links->graph, wait->late) - (wait->kind == WAIT_LATE_RECEIVER ? SLOW_SEND_NS : 0);
        bool is_new = !kept || all[kept - 1].waiter != wait->waiter;
        kept += is_new;
        if (is_new || time > latest) {
            all[kept - 1] = *wait;
            latest = time;
        }
    }
    g_array_set_size(links->waits, kept);
}

void messages_link(struct links *links)
{
    if (!links->ends)
        return;
    struct end *first = (struct end *)(void *)links->ends->data;
    struct end *last = first ? first + links->ends->len : NULL;
    if (first)
        qsort(first, links->ends->len, sizeof *first, by_channel_and_post);
    if (run_has_rank_twice(links->run))
        last = first;
    for (struct end *end = first; first < last; first = end) {
        while (end < last && by_channel(first, end) == 0)
            end++;
        (is_collective(first) ? match_collective : match_messages)(links, first, end);
    }
    g_clear_pointer(&links->ends, g_array_unref);
    keep_last_waits(links);
}
