#include "tools/trace/channels.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tools/base/arrays.h"
#include "tools/base/sequence.h"

#define CURSOR_BYTES 2048 /* for each rank of a collective */

struct share { /* where the ends of one process are in the sequence */
    uint64_t first : 36, count : 28;
};

struct route {              /* all channels of one communicator from a sender to a receiver */
    struct channel_key key; /* its tag is 0 */
    struct share shares[2]; /* in the order in which they were added */
    const struct process *processes[2];
    bool sender_is_second;
};

struct communicator {
    struct group_key key;
    GArray *shares; /* of its collectives */
};

struct channels {
    bool is_one_job;
    struct sequence ends;
    GHashTable *waiting; /* the routes of which one process has been added */
    GPtrArray *complete; /* the routes of which both have been added */
    struct groups communicators;
};

bool channel_key_of(const struct comm_op_row *op, int rank, struct channel_key *key)
{
    const int peer = (int)db_or(op->peer, -1);
    *key = (struct channel_key){op->comm, ALL_RANKS, ALL_RANKS, (int)op->ordinal, op->domain};
    if (op->comm == DB_NULL || op->comm == COMM_NONE || rank < 0)
        return false;
    if (op->kind == POST_COLLECTIVE)
        return op->ordinal > 0;
    key->receiver = op->kind == POST_SEND ? peer : rank;
    key->sender = op->kind == POST_SEND ? rank : peer;
    key->tag = (int)op->tag;
    return peer >= 0 && (op->kind == POST_SEND || op->kind == POST_RECV);
}

/* Only the recorder's count of collectives goes on outside the recorded windows. */
bool channel_key_of_nccl(const struct nccl_op_row *op, const struct process *process,
                         struct channel_key *key)
{
    const bool is_collective = op->kind == POST_COLLECTIVE;
    const int peer = (int)db_or(op->peer, -1);
    *key = (struct channel_key){op->comm, ALL_RANKS, ALL_RANKS, (int)op->ordinal, DOMAIN_NCCL};
    if (op->is_captured) {
        key->comm = (int64_t)XXH3_64bits_withSeed(&op->comm, sizeof op->comm, op->ordinal);
        key->tag = (int)op->replay;
    }
    if (!is_collective) {
        key->receiver = op->kind == POST_SEND ? peer : (int)op->comm_rank;
        key->sender = op->kind == POST_SEND ? (int)op->comm_rank : peer;
    }
    if (op->ordinal <= 0 || key->tag <= 0 || (uint64_t)op->kind > POST_COLLECTIVE)
        return false;
    return (is_collective && !op->is_captured) ||
           (process_is_whole(process) && (is_collective || peer >= 0));
}

int channel_compare(gconstpointer a, gconstpointer b)
{
    const struct channel_key *left = a;
    const struct channel_key *right = b;
    int order = COMPARE(left->receiver, right->receiver);
    order = order ? order : COMPARE(left->sender, right->sender);
    order = order ? order : COMPARE(left->comm, right->comm);
    order = order ? order : COMPARE(left->tag, right->tag);
    return order ? order : COMPARE(left->domain, right->domain);
}

static guint hash_key(gconstpointer key)
{
    return (guint)XXH3_64bits(key, sizeof(struct channel_key));
}

static gboolean same_key(gconstpointer a, gconstpointer b)
{
    return channel_compare(a, b) == 0;
}

GHashTable *channel_balances_new(void)
{
    return g_hash_table_new_full(hash_key, same_key, g_free, NULL);
}

/* A settled channel is dropped, so a program that uses a new tag in each step costs no memory. */
void channel_balances_add(GHashTable *balances, struct channel_key key, int64_t sends)
{
    struct channel_balance *balance = g_hash_table_lookup(balances, &key);
    if (!balance)
        g_hash_table_add(balances, copy_of(&(struct channel_balance){key, sends}, sizeof *balance));
    else if ((balance->open += sends) == 0)
        g_hash_table_remove(balances, balance);
}

struct process_ends process_ends_new(const struct process *process, size_t size)
{
    return (struct process_ends){process, size, groups_new(sizeof(struct end_list))};
}

/* The key of a list holds a channel_key without its tag, and then the kind of its ends. */
union list_key {
    struct group_key group;
    struct {
        struct channel_key channel;
        int64_t kind;
    };
};
_Static_assert(sizeof(union list_key) == sizeof(struct group_key), "a list key is a group key");

void process_ends_add(struct process_ends *ends, struct channel_key key, enum post_kind kind,
                      const void *end)
{
    union list_key route = {.channel = key, .kind = kind};
    route.channel.tag = 0;
    struct end_list *list = groups_get(&ends->lists, route.group);
    if (!list->ends)
        list->ends = g_array_new(FALSE, FALSE, (guint)ends->size);
    g_array_append_vals(list->ends, end, 1);
    memcpy(list->ends->data + (list->ends->len - 1) * ends->size, &key.tag, sizeof key.tag);
}

void process_ends_wire(struct wire *wire, struct process_ends *ends)
{
    WIRE_GROUPS (struct end_list, list, wire, &ends->lists, AS_IT_IS, AS_IT_IS) {
        if (!list->ends)
            list->ends = g_array_new(FALSE, FALSE, (guint)ends->size);
        wire_array(wire, list->ends);
    }
}

void process_ends_clear(struct process_ends *ends)
{
    EACH_POINTER (struct end_list, list, ends->lists.all)
        g_clear_pointer(&list->ends, g_array_unref);
    groups_clear(&ends->lists);
}

static uint32_t tag_of(const void *end)
{
    return *(const uint32_t *)end;
}

static int by_tag(gconstpointer a, gconstpointer b)
{
    return COMPARE(tag_of(a), tag_of(b));
}

void process_ends_sort(struct process_ends *ends, GCompareFunc by_posting)
{
    EACH_POINTER (struct end_list, list, ends->lists.all) {
        array_order(list->ends, by_posting);
        array_order(list->ends, by_tag);
    }
}

struct channels *channels_new(const struct run *run)
{
    struct channels channels = {!run_has_rank_twice(run), .waiting = channel_balances_new(),
                                .complete = g_ptr_array_new_with_free_func(g_free),
                                .communicators = groups_new(sizeof(struct communicator))};
    return copy_of(&channels, sizeof channels);
}

void channels_free(struct channels *channels)
{
    EACH_POINTER (struct communicator, communicator, channels->communicators.all)
        g_array_unref(communicator->shares);
    groups_clear(&channels->communicators);
    g_hash_table_destroy(channels->waiting);
    g_ptr_array_unref(channels->complete);
    sequence_clear(&channels->ends);
    g_free(channels);
}

void channels_add_batch(struct channels *channels, const struct end_batch *batch)
{
    const size_t size = g_array_get_element_size(batch->ends);
    const struct share share = {channels->ends.len, batch->ends->len};
    for (guint i = 0; i < batch->ends->len; i++)
        sequence_append(&channels->ends, batch->ends->data + i * size, size);
    struct route *route = g_hash_table_lookup(channels->waiting, &batch->key);
    if (batch->kind == POST_COLLECTIVE) {
        const union list_key key = {.channel = batch->key, .kind = batch->kind};
        struct communicator *communicator = groups_get(&channels->communicators, key.group);
        ARRAY_ADD(communicator->shares, share);
    } else if (route) {
        route->shares[1] = share;
        route->processes[1] = batch->process;
        g_hash_table_steal(channels->waiting, route);
        g_ptr_array_add(channels->complete, route);
    } else {
        struct route first = {batch->key, {share}, {batch->process}, batch->kind != POST_SEND};
        g_hash_table_add(channels->waiting, copy_of(&first, sizeof first));
    }
}

void channels_add(struct channels *channels, struct process_ends *ends)
{
    EACH_POINTER (struct end_list, list, ends->lists.all) {
        const union list_key key = {list->key};
        if (channels->is_one_job)
            channels_add_batch(channels, &(struct end_batch){key.channel, (enum post_kind)key.kind,
                                                             ends->process, list->ends});
        g_array_unref(list->ends);
    }
    groups_clear(&ends->lists);
}

struct batch_reader {
    const struct channels *channels;
    void (*take)(void *state, const struct end_batch *batch);
    void *state;
};

static void read_batch(const struct batch_reader *reader, struct end_batch batch,
                       struct share share)
{
    const struct sequence *all = &reader->channels->ends;
    g_autoptr(GArray) ends = batch.ends = g_array_new(FALSE, FALSE, all->size);
    sequence_load(all, share.first, share.count, ends);
    reader->take(reader->state, &batch);
}

static void read_route(gpointer data, gpointer reader)
{
    const struct route *route = data;
    for (int i = 0; i < 2 && route->processes[i]; i++)
        read_batch(reader,
                   (struct end_batch){route->key,
                                      i == route->sender_is_second ? POST_SEND : POST_RECV,
                                      .process = route->processes[i]},
                   route->shares[i]);
}

void channels_each_batch(const struct channels *channels,
                         void (*take)(void *state, const struct end_batch *batch), void *state)
{
    struct batch_reader reader = {channels, take, state};
    g_autoptr(GList) waiting = g_hash_table_get_keys(channels->waiting);
    g_list_foreach(waiting, read_route, &reader);
    g_ptr_array_foreach(channels->complete, read_route, &reader);
    EACH_POINTER (const struct communicator, communicator, channels->communicators.all) {
        const union list_key key = {communicator->key};
        EACH (const struct share, share, communicator->shares)
            read_batch(&reader, (struct end_batch){key.channel, .kind = POST_COLLECTIVE}, *share);
    }
}

static struct cursor open_share(const struct channels *channels, struct share share, size_t bytes)
{
    return cursor_open(&channels->ends, share.first, share.count, bytes);
}

/* Moves the cursor past the ends that have this tag, and appends them to `ends`. */
static guint take_tag(struct cursor *cursor, uint32_t tag, GArray *ends)
{
    const guint before = ends->len;
    for (const void *end; (end = cursor_peek(cursor)) && tag_of(end) == tag;)
        g_array_append_vals(ends, cursor_next(cursor), 1);
    return ends->len - before;
}

static int by_first_share(gconstpointer a, gconstpointer b)
{
    return COMPARE((uint64_t)(*(const struct route *const *)a)->shares[0].first,
                   (uint64_t)(*(const struct route *const *)b)->shares[0].first);
}

void channels_match_messages(struct channels *channels,
                             void (*take)(void *state, const struct matched_message *message),
                             void *state)
{
    const size_t size = channels->ends.size;
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, MAX(size, 1));
    g_ptr_array_sort(channels->complete, by_first_share);
    EACH_POINTER (const struct route, route, channels->complete) {
        const struct process *sender = route->processes[route->sender_is_second];
        const struct process *receiver = route->processes[!route->sender_is_second];
        struct cursor sends =
            open_share(channels, route->shares[route->sender_is_second], BLOCK_BYTES);
        struct cursor receives =
            open_share(channels, route->shares[!route->sender_is_second], BLOCK_BYTES);
        while (cursor_peek(&sends) && cursor_peek(&receives)) {
            const uint32_t tag = MIN(tag_of(cursor_peek(&sends)), tag_of(cursor_peek(&receives)));
            const guint sent = take_tag(&sends, tag, g_array_set_size(ends, 0));
            const guint received = take_tag(&receives, tag, ends);
            const bool is_sure =
                sent == received || (process_is_whole(sender) && process_is_whole(receiver));
            for (guint i = 0; is_sure && i < MIN(sent, received); i++)
                take(state, &(struct matched_message){sender, receiver, ends->data + i * size,
                                                      ends->data + (sent + i) * size});
        }
        cursor_close(&sends);
        cursor_close(&receives);
    }
    g_ptr_array_set_size(channels->complete, 0);
}

/* The next end with the lowest ordinal, or NULL. */
static const void *earliest(struct cursor *cursors, guint count)
{
    const void *first = NULL;
    for (guint i = 0; i < count; i++) {
        const void *end = cursor_peek(&cursors[i]);
        first = end && (!first || tag_of(end) < tag_of(first)) ? end : first;
    }
    return first;
}

void channels_match_collectives(struct channels *channels, void (*take)(void *state, GArray *ends),
                                void *state)
{
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, MAX(channels->ends.size, 1));
    EACH_POINTER (const struct communicator, communicator, channels->communicators.all) {
        const struct share *shares = &g_array_index(communicator->shares, struct share, 0);
        const guint count = communicator->shares->len;
        g_autofree struct cursor *cursors = g_new(struct cursor, count);
        for (guint i = 0; i < count; i++)
            cursors[i] = open_share(channels, shares[i], CURSOR_BYTES);
        for (const void *first; (first = earliest(cursors, count));) {
            const uint32_t ordinal = tag_of(first);
            g_array_set_size(ends, 0);
            for (guint i = 0; i < count; i++)
                take_tag(&cursors[i], ordinal, ends);
            take(state, ends);
        }
        for (guint i = 0; i < count; i++)
            cursor_close(&cursors[i]);
    }
}
