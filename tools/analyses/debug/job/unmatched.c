/* Makes an `mpi-mismatch` of messages that are never received, and of requests that are never
 * completed.
 *
 * Both count once the receiver has reached MPI_Finalize. In a deadlock they are mostly its result,
 * so there a message counts only beside a *near miss*: a receive that differs in just one field. */
#include "tools/analyses/debug/job/job.h"

#define COMPARISONS_MAX 100000000 /* of a message with a receive */

static const struct {
    const char *field, *fix;
} misses[] = {
    [MISS_NONE] = {NULL, "Receive the message, or do not send it. Compare the loop counts and "
                         "conditions on both sides."},
    [MISS_DESTINATION] = {"destination", "Check the rank that the message is sent to."},
    [MISS_SOURCE] = {"source", "Check the rank that the receive names as its source."},
    [MISS_COMM] = {"communicator", "Use the same communicator on both sides."},
    [MISS_TAG] = {"tag", "Use the same tag on both sides, or if both tags are meant, send and "
                         "receive them in the same order."}};

struct request {
    const struct rank_state *rank;
    const struct operation *operation;
};

struct unmatched { /* keyed by the site of the post, and by the near miss or the function */
    struct group_key key;
    GPtrArray *ranks;
    int64_t count;
    const struct pending_channel *channel; /* the first one, if these are messages */
    struct request request;                /* the first one, if these are requests */
};

static enum near_miss miss_between(const struct channel_key *key, const struct request *request)
{
    const struct operation *receive = request->operation;
    bool has_destination = request->rank->process.rank == key->receiver;
    bool has_source = receive->peer == key->sender || receive->peer == PEER_ANY;
    bool has_comm = receive->comm == key->comm;
    bool has_tag = receive->tag == key->tag || receive->tag == TAG_ANY;
    if (has_destination + has_source + has_comm + has_tag != 3)
        return MISS_NONE;
    return !has_tag      ? MISS_TAG
           : !has_comm   ? MISS_COMM
           : !has_source ? MISS_SOURCE
                         : MISS_DESTINATION;
}

/* False if the peer may only be late with the awaited message, as when it waits for another. */
static bool has_moved_on(const struct rank_state *peer)
{
    if (!peer || peer->exit.finalizes)
        return true;
    EACH (const struct operation, operation, peer->operations)
        if (operation->kind == POST_COLLECTIVE && operation->wait_call)
            return true;
    return false;
}

/* The receives (struct request) that will never get a message. */
static GArray *list_starved_receives(const struct job *job)
{
    GArray *receives = ARRAY_OF(struct request);
    EACH_POINTER (const struct rank_state, rank, job->ranks) {
        const struct thread *thread = first_thread(rank);
        bool polls = thread && thread->activity == ACTIVITY_POLLING &&
                     thread->function->role == FUNCTION_COMMUNICATION;
        EACH (const struct operation, operation, rank->operations)
            if (operation_receives(operation) && !operation->is_matched &&
                (rank->exit.finalizes || (rank->is_stuck && (operation->wait_call || polls))))
                g_array_append_val(receives, ((struct request){rank, operation}));
    }
    return receives;
}

/* Gives a site to each channel whose messages are never received. Adds its ranks to `involved`. */
static void find_lost_messages(const struct job *job, GHashTable *involved)
{
    g_autoptr(GArray) receives = list_starved_receives(job);
    int64_t comparisons = 0;
    EACH (struct pending_channel, channel, job->pending) {
        struct rank_state *sender = job_rank(job, channel->key.sender);
        struct rank_state *receiver = job_rank(job, channel->key.receiver);
        if (channel->open <= 0 || !(receiver->exit.finalizes || receiver->is_stuck) ||
            !receiver->exit.is_exact || !sender->exit.is_exact)
            continue;
        for (guint i = 0; i < receives->len && comparisons++ < COMPARISONS_MAX; i++) {
            const struct request *receive = &g_array_index(receives, struct request, i);
            enum near_miss miss = miss_between(&channel->key, receive);
            if (miss > channel->miss &&
                (miss >= MISS_COMM || has_moved_on(job_rank(job, receive->operation->peer)))) {
                channel->miss = miss;
                channel->waiter = receive->rank;
                channel->receive = receive->operation;
            }
        }
        if (channel->miss || receiver->exit.finalizes) {
            channel->site = site_unknown();
            g_hash_table_add(involved, sender);
            g_hash_table_add(involved, receiver);
        }
    }
}

/* Reads the sites of the rank's lost messages. Returns false if the rank cannot be judged: a call
 * that failed may have taken a message, or left a request, without the trace showing it. */
static bool read_evidence(const struct job *job, const struct rank_state *rank,
                          struct document *document)
{
    SCOPED(reopened) reopened = process_reopen(&rank->process, document);
    const struct batch *batch = &reopened.batch;
    bool is_judged = !batch_has_failed_mpi(batch);
    DB_EACH (batch->db, comm_op, op, batch->process->base,
             .columns = CHANNEL_COLUMNS | DB_COLUMN(comm_op, post_call)) {
        struct channel_key key;
        bool sends = channel_key_of(&op, rank->process.rank, &key) && op.kind == POST_SEND;
        struct pending_channel *channel = sends ? pending_find(job, key) : NULL;
        is_judged &= op.kind != POST_RECV || op.comm != DB_NULL;
        if (channel && channel->site && op.post_call > channel->last_send) {
            channel->last_send = op.post_call;
            channel->site = batch_call_site(batch, op.post_call);
        }
    }
    return is_judged;
}

static bool is_incomplete(const struct rank_state *rank, const struct operation *operation)
{
    return rank->exit.finalizes && rank->exit.is_exact && !operation->is_freed &&
           !operation->wait_call && operation->kind != POST_NOTHING;
}

static void add_message_finding(const struct job *job, const struct unmatched *unmatched,
                                struct analysis_results *results)
{
    const struct pending_channel *channel = unmatched->channel;
    const struct channel_key *key = &channel->key;
    const struct operation *receive = channel->receive;
    struct finding *finding =
        fault_add(results, FINDING_MPI_MISMATCH, unmatched->ranks, channel->site);
    finding->message = g_strdup_printf(
        "Rank %d sent %s to rank %d with tag %d%s, which that rank never received.", key->sender,
        channel->open == 1 ? "a message" : words_of(channel->open, "", "messages").text,
        key->receiver, key->tag,
        key->comm == COMM_WORLD ? "" : " on a communicator other than MPI_COMM_WORLD");
    if (unmatched->count > channel->open)
        text_append(&finding->message, " From this line, %s lost in all.",
                    words_of(unmatched->count, "message is", "messages are").text);
    json_t *near = json_null();
    if (channel->miss) {
        const char *field = misses[channel->miss].field;
        finding_add_place(finding, receive->site->place,
                          "A near miss, in which only the %s differs: %s at %s on %s asks for %s.",
                          field, receive->function->name, site_label(receive->site),
                          process_text(&channel->waiter->process), message_text(job, receive));
        near = OBJECT_OF("differs", field, "rank", channel->waiter->process.rank, "peer",
                         cell_if(receive->peer >= 0, receive->peer), "tag",
                         cell_if(receive->tag >= 0, receive->tag));
        with_place(near, &receive->site->place);
    }
    finding->fix = g_strdup(misses[channel->miss].fix);
    finding->evidence =
        OBJECT_OF("kind", "unreceived", "sender", key->sender, "receiver", key->receiver, "comm",
                  key->comm, "tag", key->tag, "messages", unmatched->count, "near_miss", near);
}

static void add_request_finding(const struct job *job, const struct unmatched *unmatched,
                                struct analysis_results *results)
{
    const struct operation *operation = unmatched->request.operation;
    const char *name = operation->function->name;
    const int64_t count = unmatched->count;
    bool is_starved = operation_receives(operation) && !operation->is_matched;
    struct finding *finding =
        fault_add(results, FINDING_MPI_MISMATCH, unmatched->ranks, operation->site);
    finding->message =
        g_strdup_printf("%s of %s %s never completed by a wait or a test before MPI_Finalize.",
                        count == 1 ? "A request" : words_of(count, "", "requests").text, name,
                        count == 1 ? "was" : "were");
    if (operation->kind != POST_COLLECTIVE)
        text_append(&finding->message, " On %s it is for %s%s.",
                    process_text(&unmatched->request.rank->process), message_text(job, operation),
                    is_starved ? ", which was never sent" : "");
    if (operation->is_unsure)
        text_append(&finding->message, " It may be another send instead, since the library gives "
                                       "one handle to all that finish at once.");
    finding->fix = g_strdup(
        is_starved ? "Send the message, or cancel the request with MPI_Cancel and then wait for it."
                   : "Wait for the request before its buffer is used again, and check that its "
                     "variable is not overwritten first.");
    finding->evidence = OBJECT_OF("kind", "incomplete-request", "call", name, "requests", count);
}

/* `judged` holds the ranks whose messages and requests count. */
static void group_unmatched(const struct job *job, GHashTable *judged, struct groups *groups)
{
    g_autoptr(GHashTable) near_misses = g_hash_table_new(NULL, NULL);
    EACH (const struct pending_channel, channel, job->pending) {
        const struct rank_state *receiver = job_rank(job, channel->key.receiver);
        if (!channel->site || !g_hash_table_contains(judged, receiver))
            continue;
        struct group_key key = {channel->site, channel->miss ? channel->receive->site : NULL,
                                channel->miss, 0};
        PROCESS_GROUP(struct unmatched, groups, key, job_rank(job, channel->key.sender));
        struct unmatched *group = PROCESS_GROUP(struct unmatched, groups, key,
                                                channel->miss ? channel->waiter : receiver);
        group->channel = group->count ? group->channel : channel;
        group->count += channel->open;
        g_hash_table_add(near_misses, (gpointer)channel->receive);
    }
    EACH_POINTER (const struct rank_state, rank, job->ranks) {
        EACH (const struct operation, operation, rank->operations) {
            if (!is_incomplete(rank, operation) || !g_hash_table_contains(judged, rank) ||
                g_hash_table_contains(near_misses, operation))
                continue;
            struct unmatched *group = PROCESS_GROUP(
                struct unmatched, groups, GROUP_KEY(operation->site, operation->function), rank);
            if (!group->count++)
                group->request = (struct request){rank, operation};
        }
    }
}

void unmatched_report(struct job *job, struct analysis_results *results)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    find_lost_messages(job, ranks);
    EACH_POINTER (struct rank_state, rank, job->ranks) {
        EACH (const struct operation, operation, rank->operations)
            if (is_incomplete(rank, operation))
                g_hash_table_add(ranks, rank);
        if (g_hash_table_contains(ranks, rank) && !read_evidence(job, rank, results->document))
            g_hash_table_remove(ranks, rank);
    }
    SCOPED(groups) groups = {0};
    group_unmatched(job, ranks, &groups);
    EACH_POINTER (const struct unmatched, unmatched, groups.all)
        (unmatched->channel ? add_message_finding : add_request_finding)(job, unmatched, results);
}
