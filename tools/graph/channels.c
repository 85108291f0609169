#include "tools/graph/channels.h"

#include "tools/base/arrays.h"

#define EAGER_BYTES_MAX 65536 /* a longer message is taken to need its receiver */
#define ORDINAL_OF_INIT 0
#define ORDINAL_OF_FINALIZE UINT32_MAX

struct own_channel { /* of a part; keyed like a channel */
    struct group_key key;
    GArray *ends;
};

static enum flow flow_of(const struct message *message, const struct call *call)
{
    if (message->kind != POST_COLLECTIVE)
        return message->kind == POST_SEND ? FLOW_SEND : FLOW_RECV;
    if (call_is(call, FN_STARTS)) /* of a persistent collective, whose kind is unknown */
        return FLOW_NEIGHBOURS;
    if (message->peer < 0)
        return call_is(call, FN_NEIGHBORS) ? FLOW_NEIGHBOURS : FLOW_ALL_TO_ALL;
    return call_is(call, FN_FROM_ROOT) ? FLOW_FROM_ROOT : FLOW_TO_ROOT;
}

int ends_by_number(gconstpointer a, gconstpointer b)
{
    const struct end *left = a;
    const struct end *right = b;
    return left->number != right->number ? COMPARE(left->number, right->number)
           : left->flow != right->flow   ? COMPARE(left->flow, right->flow)
                                         : COMPARE(left->post, right->post);
}

static void add_end(struct links *links, int64_t comm, int64_t ranks, struct end end)
{
    struct own_channel *channel =
        groups_get(&links->channels, (struct group_key){.kind = comm, .detail = ranks});
    if (!channel->ends)
        channel->ends = ARRAY_OF(struct end);
    g_array_append_val(channel->ends, end);
}

static void add_message(struct links *links, const struct timeline *timeline,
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
                      .flow = flow_of(message, post),
                      .is_root = peer == rank,
                      .is_long = message->bytes > EAGER_BYTES_MAX,
                      .is_whole = process_is_whole(process)};
    add_end(links, message->comm,
            is_collective                ? ALL_RANKS
            : message->kind == POST_SEND ? rank << 32 | peer
                                         : peer << 32 | rank,
            end);
}

void channels_fill(struct links *part, const struct timeline *timeline)
{
    part->channels = groups_new(sizeof(struct own_channel));
    if (timeline->process->rank < 0)
        return;
    part->ranks++;
    EACH (const struct message, message, timeline->messages)
        add_message(part, timeline, message);
    EACH (const struct call, call, timeline->calls)
        if (call_is(call, FN_INIT | FN_FINALIZE))
            add_end(part, COMM_WORLD, ALL_RANKS,
                    (struct end){call_is(call, FN_INIT) ? ORDINAL_OF_INIT : ORDINAL_OF_FINALIZE,
                                 call->node, call->node + 1, .flow = FLOW_ALL_TO_ALL});
    EACH_POINTER (struct own_channel, channel, part->channels.all)
        array_order(channel->ends, ends_by_number);
}

void channels_take(struct links *links, struct links *part, uint32_t by)
{
    if (!links->channels.all)
        links->channels = groups_new(sizeof(struct channel));
    EACH_POINTER (struct own_channel, own, part->channels.all) {
        struct channel *channel = groups_get(&links->channels, own->key);
        const guint count = channel->share_count++;
        if ((count & (count - 1)) == 0)
            channel->shares = g_renew(struct share, channel->shares, MAX(2, 2 * count));
        channel->shares[count] = (struct share){links->ends.len, own->ends->len};
        EACH (struct end, end, own->ends) {
            end->post += by;
            end->done = graph_moved(end->done, by);
            SEQUENCE_ADD(&links->ends, *end);
        }
        g_array_unref(own->ends);
    }
    groups_clear(&part->channels);
    links->ranks += part->ranks;
    links->messages += part->messages;
    links->unmatched += part->unmatched;
}

void channels_clear(struct links *links)
{
    if (!links->channels.all)
        return;
    EACH_POINTER (struct channel, channel, links->channels.all)
        g_free(channel->shares);
    groups_clear(&links->channels);
    sequence_clear(&links->ends);
}
