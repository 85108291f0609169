#include "tools/analyses/debug/pending_messages.h"

static guint hash_channel(gconstpointer channel)
{
    return (guint)XXH3_64bits(channel, offsetof(struct channel, open));
}

static gboolean same_channel(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, offsetof(struct channel, open)) == 0;
}

struct mail mail_new(const struct job *job)
{
    return (struct mail){job, g_hash_table_new_full(hash_channel, same_channel, g_free, NULL),
                         ARRAY_OF(struct channel)};
}

void mail_clear(struct mail *mail)
{
    g_hash_table_destroy(mail->balances);
    g_array_unref(mail->unreceived);
}

/* A settled channel is dropped, so that a tag for each step takes no memory. */
static void book(struct mail *mail, struct channel change)
{
    struct channel *channel = g_hash_table_lookup(mail->balances, &change);
    if (!channel)
        g_hash_table_add(mail->balances, copy_of(&change, sizeof change));
    else if ((channel->open += change.open) == 0)
        g_hash_table_remove(mail->balances, channel);
}

struct ledger {
    struct mail *mail;
    int rank;
};

enum {
    IS_SEND,
    PEER,
    COMM,
    TAG
};

static void take_message(void *state, const int64_t *cells)
{
    const struct ledger *ledger = state;
    int peer = (int)cells[PEER];
    book(ledger->mail, cells[IS_SEND]
                           ? (struct channel){peer, ledger->rank, cells[COMM], cells[TAG], 1}
                           : (struct channel){ledger->rank, peer, cells[COMM], cells[TAG], -1});
}

void mail_read(struct mail *mail, const struct standing *standing, struct reading *reading)
{
    struct ledger ledger = {mail, standing->process->rank};
    if (standing->is_exact)
        db_scan(reading->db,
                "SELECT scan(is_send, peer, comm, tag) FROM mpi_message WHERE peer IS NOT NULL AND "
                "comm IS NOT NULL AND " OF_PROCESS("id"),
                standing->process->base, take_message, &ledger);
}

static int in_order(gconstpointer a, gconstpointer b)
{
    const struct channel *left = a;
    const struct channel *right = b;
    int order = COMPARE(left->receiver, right->receiver);
    order = order ? order : COMPARE(left->sender, right->sender);
    order = order ? order : COMPARE(left->comm, right->comm);
    return order ? order : COMPARE(left->tag, right->tag);
}

static guint first_from(const GArray *all, struct channel wanted)
{
    guint below = 0;
    for (guint above = all->len; below < above;) {
        guint middle = below + (above - below) / 2;
        if (in_order(&g_array_index(all, struct channel, middle), &wanted) < 0)
            below = middle + 1;
        else
            above = middle;
    }
    return below;
}

struct channel *mail_find(const struct mail *mail, struct channel wanted)
{
    guint index = first_from(mail->unreceived, wanted);
    struct channel *found = index < mail->unreceived->len
                                ? &g_array_index(mail->unreceived, struct channel, index)
                                : NULL;
    return found && in_order(found, &wanted) == 0 ? found : NULL;
}

static bool is_exact(const struct job *job, const struct channel *channel)
{
    const struct standing *sender = job_rank(job, channel->sender);
    const struct standing *receiver = job_rank(job, channel->receiver);
    return sender && receiver && sender->is_exact && receiver->is_exact;
}

static struct channel channel_of(const struct standing *sender, const struct operation *send)
{
    return (struct channel){send->peer, sender->process->rank, send->comm, send->tag, 1};
}

static gboolean is_inexact(gpointer channel, gpointer unused, gpointer job)
{
    (void)unused;
    return !is_exact(job, channel);
}

static void list_unreceived(struct mail *mail)
{
    g_hash_table_foreach_remove(mail->balances, is_inexact, (gpointer)mail->job);
    EACH_POINTER (const struct standing, standing, mail->job->ranks) {
        EACH (const struct operation, operation, standing->operations) {
            struct channel channel = channel_of(standing, operation);
            if (operation->kind == POST_SEND && job_rank(mail->job, operation->peer) &&
                !is_exact(mail->job, &channel))
                book(mail, channel);
        }
    }
    GHashTableIter balances;
    g_hash_table_iter_init(&balances, mail->balances);
    for (gpointer channel; g_hash_table_iter_next(&balances, &channel, NULL);)
        if (((struct channel *)channel)->open > 0)
            g_array_append_vals(mail->unreceived, channel, 1);
    g_array_sort(mail->unreceived, in_order);
}

static bool fits(const struct operation *receive, const struct channel *channel)
{
    return channel->open > 0 && (receive->comm == channel->comm || receive->comm == UNKNOWN) &&
           (receive->tag == channel->tag || receive->tag == TAG_ANY);
}

static struct channel *serving(const struct mail *mail, int rank, const struct operation *receive)
{
    if (receive->peer != PEER_ANY && receive->tag != TAG_ANY) {
        struct channel *channel =
            mail_find(mail, (struct channel){rank, receive->peer, receive->comm, receive->tag, 0});
        return channel && channel->open > 0 ? channel : NULL;
    }
    const GArray *all = mail->unreceived;
    for (guint i = first_from(all, (struct channel){rank, receive->peer, INT64_MIN, 0, 0});
         i < all->len; i++) {
        struct channel *channel = &g_array_index(all, struct channel, i);
        if (channel->receiver != rank ||
            (receive->peer != PEER_ANY && channel->sender != receive->peer))
            break;
        if (fits(receive, channel))
            return channel;
    }
    return NULL;
}

/* Messages do not overtake, so the sends that find no receive are a channel's last ones. */
static void match_sends(const struct mail *mail, const struct standing *standing)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (guint i = standing->operations->len; i-- > 0;) {
        struct operation *send = &g_array_index(standing->operations, struct operation, i);
        if (send->kind != POST_SEND || !job_rank(mail->job, send->peer))
            continue;
        struct channel *channel = mail_find(mail, channel_of(standing, send));
        int64_t later = AS_NUMBER(g_hash_table_lookup(counted, channel));
        send->is_matched = !channel || later >= channel->open;
        g_hash_table_insert(counted, channel, AS_POINTER(later + 1));
    }
}

void mail_match(struct mail *mail)
{
    list_unreceived(mail);
    EACH_POINTER (const struct standing, standing, mail->job->ranks) {
        EACH (struct operation, operation, standing->operations) {
            struct channel *channel = operation->kind == POST_RECV || operation->kind == POST_PROBE
                                          ? serving(mail, standing->process->rank, operation)
                                          : NULL;
            operation->is_matched = channel != NULL;
            if (channel && operation->kind == POST_RECV)
                channel->open--;
        }
    }
    EACH_POINTER (const struct standing, standing, mail->job->ranks)
        match_sends(mail, standing);
}
