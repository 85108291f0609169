/* Finds the dependencies between ranks: a call or a kernel that completes a message or a collective
 * waits for its partners. Messages are matched channel by channel, but linked slab by slab. A shard
 * works on the channels that were dealt to it, and sends each wait to the shard of its waiter. */
#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/graph/ends.h"
#include "tools/graph/phases.h"
#include "tools/graph/waits.h"
#include "tools/trace/distributed/mail.h"

#define ENDS_AT_ONCE 8192

struct moment {
    uint32_t node;
    float own;
    double time;
};

struct timed_end {
    const struct end *end;
    struct moment post, entry, done; /* `entry` is the start of the call that returns at `done` */
};

struct linker {
    struct links *links;
    /* By slab: struct end. The ends of a message or of a collective lie together. Their tags say
     * how many of them are left, and a message has its send first. */
    struct sequence *messages, *collectives;
    struct mail waits;
    struct mail phase_ends;
    GHashTable *ghosts; /* of the current slab */
    int64_t matched;    /* sends and receives of MPI */
};

/* Notes that `waiter` needs the node `dep`, and blames the call `late` for the wait. Returns false
 * if that call began after the waiter had returned, by more than the clocks can be off. */
static bool await_node(struct linker *linker, const struct timed_end *waiter, uint32_t dep,
                       struct moment late, enum wait_kind kind)
{
    const struct graph *graph = linker->links->graph;
    const uint32_t node = waiter->done.node;
    if (!node)
        return true;
    const double early = late.time - late.own - waiter->done.time;
    if (early > 0 && early > graph_clock_error(graph, node, late.node))
        return false;
    /* A kernel that starts together with the last one must count among the late ones. */
    const double ns = late.time - waiter->entry.time;
    const bool is_late =
        ns > 0 || (ns == 0 && kind == WAIT_NCCL_MUTUAL && late.node != waiter->entry.node);
    mail_post(&linker->waits, graph_shard_of(graph, node),
              &(struct wait){node, late.node, dep, kind, is_late, late.time});
    return true;
}

static bool await(struct linker *linker, const struct timed_end *waiter, struct moment late,
                  enum wait_kind kind)
{
    return await_node(linker, waiter, late.node, late, kind);
}

/* A long message moves only while both ranks are in MPI, so each may wait for the other's wait. */
static void link_message(struct linker *linker, const struct timed_end *send,
                         const struct timed_end *end)
{
    const struct timed_end *receive = end - 1;
    if (send->end->nccl_wait) {
        await(linker, send, receive->post, send->end->nccl_wait);
        await(linker, receive, send->post, receive->end->nccl_wait);
        return;
    }
    if (!await(linker, receive, send->post, WAIT_LATE_SENDER))
        return;
    linker->matched += 2;
    const bool is_blocking = send->done.node == send->post.node + 1;
    if (!send->end->is_long &&
        !(is_blocking && receive->post.time - send->post.time > SLOW_SEND_NS))
        return;
    if (!receive->done.node || !await(linker, send, receive->entry, WAIT_LATE_RECEIVER))
        await(linker, send, receive->post, WAIT_LATE_RECEIVER);
    if (send->done.node && receive->done.node && !is_blocking &&
        send->entry.time > receive->entry.time)
        await(linker, receive, send->entry, WAIT_LATE_SENDER);
}

static int by_time(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct moment *)a)->time, ((const struct moment *)b)->time);
}

static enum wait_kind wait_in(const struct timed_end *part)
{
    return part->end->nccl_wait ? part->end->nccl_wait : WAIT_COLLECTIVE;
}

/* The trace does not say which ranks are neighbours. We assume that a rank has waited for the last
 * rank that entered before it left. */
static void link_neighbours(struct linker *linker, const struct timed_end *first,
                            const struct timed_end *end)
{
    g_autoptr(GArray) posts = ARRAY_OF(struct moment);
    for (const struct timed_end *part = first; part < end; part++)
        g_array_append_val(posts, part->post);
    g_array_sort(posts, by_time);
    const struct moment *all = &g_array_index(posts, struct moment, 0);
    for (const struct timed_end *part = first; part < end; part++) {
        guint low = 0;
        for (guint high = posts->len; high - low > 1;) {
            guint middle = low + (high - low) / 2;
            *(all[middle].time <= part->done.time ? &low : &high) = middle;
        }
        await(linker, part, all[low], wait_in(part));
    }
}

static uint32_t stand_in(struct linker *linker, struct moment moment)
{
    return waits_stand_in(linker->links->graph, linker->ghosts, moment.node, moment.time);
}

/* The latest rank is joined last, so that the critical path passes only one of the joins. */
static uint32_t join_posts(struct linker *linker, const struct timed_end *first,
                           const struct timed_end *end, struct moment latest)
{
    struct graph *graph = linker->links->graph;
    uint32_t others = ORIGIN;
    for (const struct timed_end *part = first; part < end; part++)
        stand_in(linker, part->post); /* first, so that the joins are consecutive nodes */
    for (const struct timed_end *part = first; part < end; part++)
        if (part->post.node != latest.node)
            others = graph_join(graph, others, stand_in(linker, part->post));
    return others ? graph_join(graph, stand_in(linker, latest), others) : latest.node;
}

static void link_ranks(struct linker *linker, const struct timed_end *first,
                       const struct timed_end *end)
{
    const enum flow flow = first->end->flow;
    struct moment latest = first->post;
    struct moment root = {0};
    for (const struct timed_end *part = first; part < end; part++) {
        latest = part->post.time > latest.time ? part->post : latest;
        root = part->end->is_root ? part->post : root;
    }
    const uint32_t all = flow == FLOW_FROM_ROOT ? ORIGIN : join_posts(linker, first, end, latest);
    for (const struct timed_end *part = first; part < end; part++) {
        if (flow == FLOW_FROM_ROOT && root.node && !part->end->is_root)
            await(linker, part, root, WAIT_COLLECTIVE);
        else if (flow == FLOW_ALL_TO_ALL || (flow == FLOW_TO_ROOT && part->end->is_root))
            await_node(linker, part, all, latest, wait_in(part));
    }
}

static void link_collective(struct linker *linker, const struct timed_end *first,
                            const struct timed_end *end)
{
    if (first->end->flow == FLOW_NEIGHBOURS)
        link_neighbours(linker, first, end);
    else
        link_ranks(linker, first, end);
    if (end - first == linker->links->ranks && !first->end->nccl_wait)
        for (const struct timed_end *part = first; part < end; part++)
            mail_post(&linker->phase_ends, 0, &part->post.node);
}

/* Returns a struct timed_end for each end. */
static GArray *time_ends(const struct graph *graph, const GArray *ends)
{
    g_autoptr(GArray) ids = g_array_set_size(ARRAY_OF(uint32_t), 3 * ends->len);
    uint32_t *id = (uint32_t *)(void *)ids->data;
    EACH (const struct end, end, ends) {
        *id++ = end->post;
        *id++ = end->done ? end->done - 1 : ORIGIN;
        *id++ = end->done;
    }
    g_autoptr(GArray) nodes = shards_look_up(graph, ids);
    GArray *all = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct timed_end)), ends->len);
    for (guint i = 0; i < ends->len; i++) {
        const uint32_t *of = &g_array_index(ids, uint32_t, 3 * (size_t)i);
        const struct node *is = &g_array_index(nodes, struct node, 3 * (size_t)i);
        g_array_index(all, struct timed_end, i) =
            (struct timed_end){&g_array_index(ends, struct end, i),
                               {of[0], is[0].own, is[0].time},
                               {of[1], is[1].own, is[1].time},
                               {of[2], is[2].own, is[2].time}};
    }
    return all;
}

/* Links the messages or the collectives of a slab, some at a time, and clears them. */
static void link_all(struct linker *linker, struct sequence *stored,
                     void (*link)(struct linker *linker, const struct timed_end *first,
                                  const struct timed_end *end))
{
    const struct graph *graph = linker->links->graph;
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(struct end));
    for (uint64_t at = 0; mail_any(graph->team, at < stored->len); at += ends->len) {
        sequence_load(stored, at, MIN(ENDS_AT_ONCE, stored->len - at), g_array_set_size(ends, 0));
        if (ends->len)
            sequence_load(stored, at + ends->len,
                          g_array_index(ends, struct end, ends->len - 1).tag - 1, ends);
        g_autoptr(GArray) timed = time_ends(graph, ends);
        for (guint i = 0; i < ends->len; i += g_array_index(ends, struct end, i).tag) {
            const struct timed_end *first = &g_array_index(timed, struct timed_end, i);
            link(linker, first, first + g_array_index(ends, struct end, i).tag);
        }
    }
    sequence_clear(stored);
}

static void store_end(struct sequence *stored, const struct end *end, guint left)
{
    struct end own = *end;
    own.tag = left;
    SEQUENCE_ADD(stored, own);
}

static void store_message(void *state, const struct matched_message *message)
{
    struct linker *linker = state;
    const struct end *receive = message->receive;
    struct sequence *stored = &linker->messages[graph_slab_of(linker->links->graph, receive->post)];
    store_end(stored, message->send, 2);
    store_end(stored, receive, 1);
}

static void store_collective(void *state, GArray *ends)
{
    struct linker *linker = state;
    array_order(ends, ends_compare);
    const struct end *all = &g_array_index(ends, struct end, 0);
    struct sequence *stored = &linker->collectives[graph_slab_of(linker->links->graph, all->post)];
    for (guint i = 0; i < ends->len; i++)
        store_end(stored, &all[i], ends->len - i);
}

static void link_slab(struct linker *linker, guint slab, struct phase_ends *phase_ends)
{
    link_all(linker, &linker->messages[slab], link_message);
    link_all(linker, &linker->collectives[slab], link_collective);
    g_autoptr(GArray) waits = mail_deliver(&linker->waits, NULL);
    waits_add(linker->links, waits, linker->ghosts);
    g_hash_table_remove_all(linker->ghosts);
    g_autoptr(GArray) nodes = mail_deliver(&linker->phase_ends, NULL);
    phase_ends_add(phase_ends, linker->links, nodes);
}

void messages_link(struct links *links)
{
    if (!(links->ranks || links->has_nccl) || run_has_rank_twice(links->run))
        return;
    const guint slabs = links->graph->slab_ends->len;
    struct phase_ends phase_ends = {0};
    struct linker linker = {links,
                            g_new0(struct sequence, slabs),
                            g_new0(struct sequence, slabs),
                            mail_new(links->team, MAIN_TAG, sizeof(struct wait)),
                            mail_new(links->team, MAIN_TAG, sizeof(uint32_t)),
                            .ghosts = g_hash_table_new(NULL, NULL)};
    progress_start("matching messages", slabs);
    channels_match_messages(links->channels, store_message, &linker);
    channels_match_collectives(links->channels, store_collective, &linker);
    g_clear_pointer(&links->channels, channels_free);
    for (guint slab = 0; slab < slabs; slab++) {
        link_slab(&linker, slab, &phase_ends);
        progress_add(1);
    }
    phase_ends_finish(&phase_ends, links);
    g_autoptr(GArray) counts = mail_collect(links->team, &linker.matched, sizeof linker.matched);
    links->unmatched = links->messages;
    EACH (const int64_t, matched, counts)
        links->unmatched -= *matched;
    g_free(linker.messages);
    g_free(linker.collectives);
    mail_clear(&linker.waits);
    mail_clear(&linker.phase_ends);
    g_hash_table_destroy(linker.ghosts);
}
