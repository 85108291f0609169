/* Matches the ends of messages and the parts of collectives across ranks.
 *
 * MPI delivers the messages of one sender, communicator and tag in order, to the receives in the
 * order in which they were posted. Collectives carry their number on their communicator. */
#include "tools/analysis/replay/links.h"
#include "tools/arrays.h"

#define EAGER_BYTES_MOST 65536 /* a longer message is taken to need its receiver */
#define SLOW_SEND_NS 20000     /* and so is one whose sender waited this long */
#define ORDINAL_OF_INIT 0
#define ORDINAL_OF_FINALIZE UINT32_MAX
#define ALL_RANKS (-1)

enum flow {
    FLOW_SEND,
    FLOW_RECV,
    FLOW_ALL_TO_ALL,
    FLOW_NEIGHBOURS,
    FLOW_FROM_ROOT,
    FLOW_TO_ROOT
};

struct end {
    uint32_t number;     /* a message's tag, or a collective's ordinal */
    uint32_t post, done; /* the nodes of the posting call, and of the completing call's return */
    uint8_t flow;        /* enum flow */
    bool is_root, is_long;
    bool is_whole; /* its process has all its messages, up to its end */
};

struct channel { /* keyed by communicator, and sender and receiver or ALL_RANKS */
    struct group_key key;
    GArray *ends;
    guint sorted;
};

static enum flow flow_of(const struct message *message, const char *call)
{
    if (message->kind != POST_COLLECTIVE)
        return message->kind == POST_SEND ? FLOW_SEND : FLOW_RECV;
    if (message->peer < 0)
        return strstr(call, "eighbor") ? FLOW_NEIGHBOURS : FLOW_ALL_TO_ALL;
    return strstr(call, "cast") || strstr(call, "catter") ? FLOW_FROM_ROOT : FLOW_TO_ROOT;
}

static int by_number_and_post(gconstpointer a, gconstpointer b)
{
    const struct end *left = a;
    const struct end *right = b;
    return left->number != right->number ? COMPARE(left->number, right->number)
           : left->flow != right->flow   ? COMPARE(left->flow, right->flow)
                                         : COMPARE(left->post, right->post);
}

static void add_end(struct links *links, GPtrArray *used, int64_t comm, int64_t ranks,
                    struct end end)
{
    struct channel *channel =
        groups_get(&links->channels, (struct group_key){.kind = comm, .detail = ranks});
    if (!channel->ends)
        channel->ends = ARRAY_OF(struct end);
    if (channel->sorted == channel->ends->len)
        g_ptr_array_add(used, channel);
    g_array_append_val(channel->ends, end);
}

static void add_message(struct links *links, GPtrArray *used, const struct timeline *timeline,
                        const struct message *message)
{
    const struct process *process = timeline->process;
    const struct call *post = timeline_call(timeline, message->post);
    const struct call *done = timeline_call(timeline, message->done);
    const int64_t rank = process->rank;
    const int64_t peer = message->peer;
    bool is_collective = message->kind == POST_COLLECTIVE;
    links->messages += !is_collective;
    if (!post || message->comm == COMM_NONE || (is_collective ? message->ordinal <= 0 : peer < 0)) {
        links->unmatched += !is_collective;
        return;
    }
    struct end end = {.number = is_collective ? (uint32_t)message->ordinal : (uint32_t)message->tag,
                      .post = post->node,
                      .done = done && !done->is_unfinished ? done->node + 1 : ORIGIN,
                      .flow = flow_of(message, post->name),
                      .is_root = peer == rank,
                      .is_long = message->bytes > EAGER_BYTES_MOST,
                      .is_whole = !process->is_partial && !process->dropped};
    add_end(links, used, message->comm,
            is_collective                ? ALL_RANKS
            : message->kind == POST_SEND ? rank << 32 | peer
                                         : peer << 32 | rank,
            end);
}

void messages_add(struct links *links, const struct timeline *timeline)
{
    if (!links->channels.all)
        links->channels = groups_new(sizeof(struct channel));
    if (timeline->process->rank < 0)
        return;
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    links->ranks++;
    EACH (const struct message, message, timeline->messages)
        add_message(links, used, timeline, message);
    EACH (const struct call, call, timeline->calls)
        if (call->is_init || call->is_finalize)
            add_end(links, used, COMM_WORLD, ALL_RANKS,
                    (struct end){call->is_init ? ORDINAL_OF_INIT : ORDINAL_OF_FINALIZE, call->node,
                                 call->node + 1, .flow = FLOW_ALL_TO_ALL});
    EACH_POINTER (struct channel, channel, used) {
        /* Merging the collectives of each rank in turn would take the square of their number. */
        if (channel->key.detail != ALL_RANKS)
            array_merge(channel->ends, channel->sorted, by_number_and_post);
        channel->sorted = channel->ends->len;
    }
}

/* `late` is the call to blame, and `dep` the node that stands for it. False if it began only after
 * the waiter had returned, by more than the clocks can be off. */
static bool await(struct links *links, uint32_t waiter, uint32_t dep, uint32_t late,
                  enum wait_kind kind)
{
    struct graph *graph = links->graph;
    if (!waiter)
        return true;
    double early = TIME(graph, late) - NODE(graph, late)->own - TIME(graph, waiter);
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

static int by_time(gconstpointer a, gconstpointer b, gpointer state)
{
    const struct graph *graph = state;
    return COMPARE(TIME(graph, *(const uint32_t *)a), TIME(graph, *(const uint32_t *)b));
}

/* Who the neighbours are is not recorded. A rank has waited for the last to enter before it left.
 */
static void match_neighbours(struct links *links, const struct end *first, const struct end *end)
{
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
        await(links, part->done, all[low], all[low], WAIT_COLLECTIVE);
    }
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
    for (const struct end *part = first; part < end; part++) {
        if (first->flow == FLOW_FROM_ROOT && root && !part->is_root)
            await(links, part->done, root, root, WAIT_COLLECTIVE);
        else if (first->flow == FLOW_ALL_TO_ALL || (first->flow == FLOW_TO_ROOT && part->is_root))
            await(links, part->done, all, latest, WAIT_COLLECTIVE);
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

static void match_channel(struct links *links, const struct channel *channel)
{
    const struct end *first = &g_array_index(channel->ends, struct end, 0);
    const struct end *last = first + channel->ends->len;
    if (channel->key.detail == ALL_RANKS)
        array_order(channel->ends, by_number_and_post);
    for (const struct end *end = first; first < last; first = end) {
        while (end < last && end->number == first->number)
            end++;
        if (channel->key.detail != ALL_RANKS)
            match_messages(links, first, end);
        else if (first->flow == FLOW_NEIGHBOURS)
            match_neighbours(links, first, end);
        else
            match_collective(links, first, end);
        if (channel->key.detail == ALL_RANKS && end - first == links->ranks)
            for (const struct end *part = first; part < end; part++)
                g_array_append_val(links->meetings, part->post);
    }
}

static int by_first_node(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Collectives on different communicators need not come in the same order in all ranks. */
static void order_meetings(struct links *links)
{
    const size_t ranks = links->ranks;
    uint32_t *all = (uint32_t *)(void *)links->meetings->data;
    size_t kept = 0;
    if (!links->meetings->len)
        return;
    g_qsort_with_data(all, (int)(links->meetings->len / ranks), ranks * sizeof *all, by_first_node,
                      NULL);
    for (size_t at = 0; at < links->meetings->len; at += ranks) {
        bool is_later = true;
        for (size_t rank = 0; kept && rank < ranks; rank++)
            is_later &= all[at + rank] > all[kept - ranks + rank];
        memmove(all + kept, all + at, ranks * sizeof *all);
        kept += is_later ? ranks : 0;
    }
    g_array_set_size(links->meetings, (guint)kept);
}

void messages_link(struct links *links)
{
    if (!links->channels.all)
        return;
    bool is_one_job = !run_has_rank_twice(links->run);
    EACH_POINTER (struct channel, channel, links->channels.all) {
        if (is_one_job)
            match_channel(links, channel);
        g_array_unref(channel->ends);
    }
    groups_clear(&links->channels);
    keep_last_waits(links);
    order_meetings(links);
}
