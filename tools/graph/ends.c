#include "tools/graph/ends.h"

#include "tools/base/arrays.h"

#define EAGER_BYTES_MAX 65536 /* a longer message is taken to need its receiver */
#define ORDINAL_OF_INIT 0
#define ORDINAL_OF_FINALIZE (-1) /* as an unsigned number, it comes last */

static enum flow flow_of(const struct message *message, const struct call *call)
{
    if (call_is(call, FN_STARTS)) /* it starts a persistent collective, whose kind is unknown */
        return FLOW_NEIGHBOURS;
    if (message->peer < 0)
        return call_is(call, FN_NEIGHBORS) ? FLOW_NEIGHBOURS : FLOW_ALL_TO_ALL;
    return call_is(call, FN_FROM_ROOT) ? FLOW_FROM_ROOT : FLOW_TO_ROOT;
}

int ends_compare(gconstpointer a, gconstpointer b)
{
    const struct end *left = a;
    const struct end *right = b;
    return left->flow != right->flow ? COMPARE(left->flow, right->flow)
                                     : COMPARE(left->post, right->post);
}

static void add_message(struct links *part, const struct timeline *timeline,
                        const struct message *message)
{
    const struct call *post = timeline_call(timeline, message->post);
    const struct call *done = timeline_call(timeline, message->done);
    const bool is_collective = message->kind == POST_COLLECTIVE;
    const struct comm_op_row op = {.domain = message->domain,
                                   .kind = message->kind,
                                   .comm = message->comm,
                                   .peer = message->peer,
                                   .tag = message->tag,
                                   .ordinal = message->ordinal};
    struct channel_key key;
    part->messages += !is_collective;
    if (!post || !channel_key_of(&op, timeline->process->rank, &key)) {
        part->unmatched += !is_collective;
        return;
    }
    struct end end = {.post = post->node,
                      .done = done && !done->is_unfinished ? done->node + 1 : ORIGIN,
                      .flow = is_collective ? flow_of(message, post) : 0,
                      .is_root = message->peer == timeline->process->rank,
                      .is_long = message->bytes > EAGER_BYTES_MAX};
    process_ends_add(&part->ends, key, message->kind, &end);
}

/* NCCL routes a collective with a root along a ring, which the trace does not show. */
static void add_nccl_kernel(struct links *part, const struct nccl_kernel *kernel)
{
    unsigned kinds = 0;
    for (const struct nccl_op *op = kernel->first; op < kernel->end; op++)
        kinds |= 1U << op->kind;
    const bool is_one_way = kinds == 1U << POST_SEND || kinds == 1U << POST_RECV;
    for (const struct nccl_op *op = kernel->first; op < kernel->end; op++) {
        const struct end end = {
            .post = work_start_node(kernel->work),
            .done = kernel->work->node,
            .flow = function_is(op->function, FN_ALL_NEED_ALL) ? FLOW_ALL_TO_ALL : FLOW_NEIGHBOURS,
            .is_long = true,
            .nccl_wait = is_one_way ? WAIT_NCCL_ONE_WAY : WAIT_NCCL_MUTUAL};
        if (op->has_channel && end.done)
            process_ends_add(&part->ends, op->channel, op->kind, &end);
    }
    part->has_nccl = true;
}

/* MPI_Init and MPI_Finalize count as the first and the last collective of all ranks. */
static void add_mpi(struct links *part, const struct timeline *timeline)
{
    part->ranks++;
    EACH (const struct message, message, timeline->messages)
        add_message(part, timeline, message);
    EACH (const struct call, call, timeline->calls) {
        struct channel_key key = {COMM_WORLD, ALL_RANKS, ALL_RANKS,
                                  call_is(call, FN_INIT) ? ORDINAL_OF_INIT : ORDINAL_OF_FINALIZE,
                                  call->function->domain};
        if (call_is(call, FN_INIT | FN_FINALIZE))
            process_ends_add(&part->ends, key, POST_COLLECTIVE,
                             &(struct end){0, call->node, call->node + 1, .flow = FLOW_ALL_TO_ALL});
    }
}

void ends_collect(struct links *part, const struct timeline *timeline)
{
    if (timeline->process->rank >= 0)
        add_mpi(part, timeline);
    for (struct nccl_kernel kernel = {0}; timeline_next_nccl_kernel(timeline, &kernel);)
        add_nccl_kernel(part, &kernel);
    process_ends_sort(&part->ends, ends_compare);
}

void ends_take(struct links *links, struct links *part, uint32_t by)
{
    EACH_POINTER (struct end_list, list, part->ends.lists.all) {
        EACH (struct end, end, list->ends) {
            end->post += by;
            end->done = graph_moved(end->done, by);
        }
    }
    channels_add(links->channels, &part->ends);
}
