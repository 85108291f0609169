/* Lists the messages that were sent and not received, and matches them with pending receives.
 * If the trace lacks calls of a sender or a receiver, only the pending sends between them count. */
#include "tools/analyses/debug/job/job.h"

/* The first pending channel that does not sort before the key. It may be the end of the array. */
static guint lower_bound(const GArray *pending, struct channel_key key)
{
    guint below = 0;
    for (guint above = pending->len; below < above;) {
        guint middle = below + (above - below) / 2;
        if (channel_compare(&g_array_index(pending, struct pending_channel, middle), &key) < 0)
            below = middle + 1;
        else
            above = middle;
    }
    return below;
}

struct pending_channel *pending_find(const struct job *job, struct channel_key key)
{
    const GArray *all = job->pending;
    return all->len
               ? bsearch(&key, all->data, all->len, sizeof(struct pending_channel), channel_compare)
               : NULL;
}

static struct channel_key key_of(const struct rank_state *rank, const struct operation *operation)
{
    bool sends = operation->kind == POST_SEND;
    return (struct channel_key){.comm = operation->comm,
                                .receiver = sends ? operation->peer : rank->process.rank,
                                .sender = sends ? rank->process.rank : operation->peer,
                                .tag = operation->tag,
                                .domain = operation->function->domain};
}

static gboolean is_inexact(gpointer key, gpointer unused, gpointer job)
{
    (void)unused;
    const struct rank_state *sender = job_rank(job, ((struct channel_key *)key)->sender);
    const struct rank_state *receiver = job_rank(job, ((struct channel_key *)key)->receiver);
    return !sender || !receiver || !sender->exit.is_exact || !receiver->exit.is_exact;
}

static void list_pending(struct job *job)
{
    g_hash_table_foreach_remove(job->balances, is_inexact, job);
    EACH_POINTER (const struct rank_state, rank, job->ranks) {
        EACH (const struct operation, send, rank->operations) {
            struct channel_key key = key_of(rank, send);
            if (send->kind == POST_SEND && job_rank(job, send->peer) && is_inexact(&key, NULL, job))
                channel_balances_add(job->balances, key, 1);
        }
    }
    GHashTableIter balances;
    g_hash_table_iter_init(&balances, job->balances);
    for (gpointer next; g_hash_table_iter_next(&balances, &next, NULL);) {
        const struct channel_balance *balance = next;
        struct pending_channel channel = {balance->key, .open = balance->open};
        if (channel.open > 0)
            g_array_append_val(job->pending, channel);
    }
    g_array_sort(job->pending, channel_compare);
}

/* Finds a channel with a message for a receive, whose key may have wildcards. The order in which
 * messages have arrived is not known. So a wildcard takes one that no other receive needs, if it
 * can. */
static struct pending_channel *find_message(const struct job *job, struct channel_key wanted)
{
    if (wanted.sender != PEER_ANY && wanted.tag != TAG_ANY) {
        struct pending_channel *channel = pending_find(job, wanted);
        return channel && channel->open > 0 ? channel : NULL;
    }
    struct pending_channel *needed = NULL;
    struct channel_key first = {INT64_MIN, wanted.receiver, wanted.sender, 0, 0};
    for (guint i = lower_bound(job->pending, first); i < job->pending->len; i++) {
        struct pending_channel *channel = &g_array_index(job->pending, struct pending_channel, i);
        const struct channel_key *key = &channel->key;
        if (key->receiver != wanted.receiver ||
            (wanted.sender != PEER_ANY && key->sender != wanted.sender))
            break;
        if (channel->open <= 0 || key->domain != wanted.domain ||
            (wanted.comm != key->comm && wanted.comm != UNKNOWN) ||
            (wanted.tag != key->tag && wanted.tag != TAG_ANY))
            continue;
        if (channel->open > channel->wanted)
            return channel;
        needed = needed ? needed : channel;
    }
    return needed;
}

/* Messages do not overtake each other, so a channel's unmatched sends are its last ones. */
static void match_sends(const struct job *job, const struct rank_state *rank)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (guint i = rank->operations->len; i-- > 0;) {
        struct operation *send = &g_array_index(rank->operations, struct operation, i);
        if (send->kind != POST_SEND || !job_rank(job, send->peer))
            continue;
        struct pending_channel *channel = pending_find(job, key_of(rank, send));
        int64_t later = AS_NUMBER(g_hash_table_lookup(counted, channel));
        send->is_matched = !channel || later >= channel->open;
        g_hash_table_insert(counted, channel, AS_POINTER(later + 1));
    }
}

static void count_wanted(const struct job *job, const struct rank_state *rank,
                         const struct operation *receive, int change)
{
    struct pending_channel *channel =
        receive->kind == POST_RECV ? pending_find(job, key_of(rank, receive)) : NULL;
    if (channel)
        channel->wanted += change;
}

void messages_match(struct job *job)
{
    list_pending(job);
    EACH_POINTER (const struct rank_state, rank, job->ranks) {
        EACH (const struct operation, receive, rank->operations)
            count_wanted(job, rank, receive, 1);
        EACH (struct operation, receive, rank->operations) {
            count_wanted(job, rank, receive, -1);
            struct pending_channel *channel =
                operation_receives(receive) ? find_message(job, key_of(rank, receive)) : NULL;
            receive->is_matched = channel != NULL;
            if (channel && receive->kind == POST_RECV)
                channel->open--;
        }
    }
    EACH_POINTER (const struct rank_state, rank, job->ranks)
        match_sends(job, rank);
}
