/* Messages that are never received and requests that are never completed, with near misses.
 *
 * They count once the receiver has gone to MPI_Finalize. In a deadlock they are mostly its result,
 * and count only beside a receive that nearly fits. */
#include "tools/analyses/debug/parts.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

enum miss {
    MISS_NONE,
    MISS_DESTINATION,
    MISS_SOURCE,
    MISS_COMM,
    MISS_TAG
}; /* the likeliest last */

struct lost { /* a channel with messages that stay unreceived */
    const struct channel *channel;
    const struct site *site; /* of its last send */
    enum miss miss;
    const struct standing *waiter;
    const struct operation *receive; /* that nearly fits */
};

struct leftover { /* keyed by the site of the post, the site of a near miss, and its kind */
    struct group_key key;
    GPtrArray *standings;
    int64_t count;
    struct lost lost; /* the first; or */
    const struct standing *owner;
    const struct operation *operation;
};

static enum miss miss_between(const struct channel *channel, int rank,
                              const struct operation *receive)
{
    bool is_there = rank == channel->receiver;
    bool has_source = receive->peer == channel->sender || receive->peer == PEER_ANY;
    bool has_comm = receive->comm == channel->comm;
    bool has_tag = receive->tag == channel->tag || receive->tag == TAG_ANY;
    if (is_there + has_source + has_comm + has_tag != 3)
        return MISS_NONE;
    return !has_tag      ? MISS_TAG
           : !has_comm   ? MISS_COMM
           : !has_source ? MISS_SOURCE
                         : MISS_DESTINATION;
}

static bool is_over(const struct blocking *blocking, const struct standing *standing)
{
    return standing->finalizes || blocking_is_stuck(blocking, standing);
}

static bool is_vain_receive(const struct operation *operation)
{
    return (operation->kind == POST_RECV || operation->kind == POST_PROBE) &&
           !operation->is_matched;
}

/* A peer that is held up by a message of its own may only be late with the one that is awaited. */
static bool has_moved_on(const struct blocking *blocking, int rank)
{
    const struct standing *peer = job_rank(blocking->job, rank);
    if (!peer || peer->finalizes)
        return true;
    EACH (const struct operation, operation, peer->operations)
        if (operation->kind == POST_COLLECTIVE && operation->awaited_by)
            return true;
    return false;
}

struct vain {
    const struct standing *standing;
    const struct operation *receive;
};

#define COMPARISONS_MAX 100000000

static GArray *list_lost(const struct mail *mail, const struct blocking *blocking)
{
    g_autoptr(GArray) receives = ARRAY_OF(struct vain);
    EACH_POINTER (const struct standing, standing, blocking->job->ranks)
        EACH (const struct operation, operation, standing->operations)
            if (is_over(blocking, standing) && is_vain_receive(operation) &&
                (standing->finalizes || operation->awaited_by ||
                 standing_thread(standing)->doing == DOING_MPI_POLLS))
                g_array_append_val(receives, ((struct vain){standing, operation}));
    GArray *all = ARRAY_OF(struct lost);
    int64_t comparisons = 0;
    EACH (const struct channel, channel, mail->unreceived) {
        const struct standing *receiver = job_rank(blocking->job, channel->receiver);
        struct lost lost = {.channel = channel, .site = site_of(NULL, 0)};
        if (channel->open <= 0 || !is_over(blocking, receiver) || !receiver->is_exact ||
            !job_rank(blocking->job, channel->sender)->is_exact)
            continue;
        for (guint i = 0; i < receives->len && comparisons++ < COMPARISONS_MAX; i++) {
            const struct vain *vain = &g_array_index(receives, struct vain, i);
            enum miss miss = miss_between(channel, vain->standing->process->rank, vain->receive);
            if (miss > lost.miss &&
                (miss >= MISS_COMM || has_moved_on(blocking, vain->receive->peer)))
                lost = (struct lost){channel, lost.site, miss, vain->standing, vain->receive};
        }
        if (lost.miss || receiver->finalizes)
            g_array_append_val(all, lost);
    }
    return all;
}

struct search {
    const struct mail *mail;
    GHashTable *posts; /* the last call that sent, by channel */
    int rank;
};

static void take_send(void *state, const int64_t *cells)
{
    const struct search *search = state;
    struct channel *channel = mail_find(
        search->mail, (struct channel){(int)cells[0], search->rank, cells[1], cells[2], 0});
    if (channel && cells[3] > AS_NUMBER(g_hash_table_lookup(search->posts, channel)))
        g_hash_table_insert(search->posts, channel, AS_POINTER(cells[3]));
}

/* A call that failed may have taken a message, or left a request, without the trace showing it. */
static bool read_rank(const struct mail *mail, const struct standing *standing,
                      const GPtrArray *sent, bool *has_failed, GError **error)
{
    struct reading reading = reading_begin(standing->process);
    g_autoptr(GHashTable) posts = g_hash_table_new(NULL, NULL);
    struct search search = {mail, posts, standing->process->rank};
    *has_failed = reading_number(&reading,
                                 "SELECT 1 FROM (SELECT id FROM mpi_call WHERE result <> 0 "
                                 "UNION ALL SELECT id FROM mpi_message WHERE comm IS NULL) "
                                 "WHERE " OF_PROCESS("id") " LIMIT 1",
                                 0);
    if (sent->len)
        db_scan(reading.db,
                "SELECT scan(peer, comm, tag, posted_by) FROM mpi_message WHERE is_send AND peer "
                "IS NOT NULL AND " OF_PROCESS("id"),
                standing->process->base, take_send, &search);
    EACH_POINTER (struct lost, lost, sent)
        lost->site = reading_site(
            &reading,
            reading_number(&reading,
                           "SELECT stack FROM mpi_call WHERE id = ?2 AND " OF_PROCESS("id"),
                           AS_NUMBER(g_hash_table_lookup(posts, lost->channel))));
    return reading_end(&reading, error);
}

static bool is_forgotten(const struct standing *standing, const struct operation *operation)
{
    return standing->finalizes && standing->is_exact && !operation->is_freed &&
           !operation->awaited_by && operation->kind != POST_NOTHING;
}

static bool read_ranks(const struct mail *mail, GArray *all, bool *has_failed, GError **error)
{
    const struct job *job = mail->job;
    bool ok = true;
    EACH_POINTER (const struct standing, standing, job->ranks) {
        g_autoptr(GPtrArray) sent = g_ptr_array_new();
        bool is_involved = false;
        EACH (struct lost, lost, all) {
            is_involved |= lost->channel->receiver == standing->process->rank;
            if (lost->channel->sender == standing->process->rank)
                g_ptr_array_add(sent, lost);
        }
        EACH (const struct operation, operation, standing->operations)
            is_involved |= is_forgotten(standing, operation);
        if (is_involved || sent->len)
            ok = ok && read_rank(mail, standing, sent, &has_failed[standing->process->rank], error);
    }
    return ok;
}

static void tell_lost(const struct job *job, const struct leftover *leftover,
                      struct analysis_results *results)
{
    static const struct {
        const char *kind, *words, *fix;
    } misses[] = {[MISS_NONE] = {NULL, NULL,
                                 "Receive the message, or do not send it. Compare the loop counts "
                                 "and conditions on both sides."},
                  [MISS_DESTINATION] = {"destination", "the destination differs",
                                        "Check the rank that the message is sent to."},
                  [MISS_SOURCE] = {"source", "the source differs",
                                   "Check the rank that the receive names as its source."},
                  [MISS_COMM] = {"communicator", "the communicator differs",
                                 "Use the same communicator on both sides."},
                  [MISS_TAG] = {"tag", "the tag differs",
                                "Use the same tag on both sides, or if both tags are meant, send "
                                "and receive them in the same order."}};
    const struct lost *lost = &leftover->lost;
    const struct channel *channel = lost->channel;
    struct finding finding = fault_new(job, FINDING_MPI_MISMATCH, leftover->standings, lost->site);
    GString *message = g_string_new(NULL);
    g_string_printf(
        message, "Rank %d sent %s to rank %d with tag %d%s, which that rank never received.",
        channel->sender,
        channel->open == 1 ? "a message" : words_of(channel->open, "", "messages").text,
        channel->receiver, (int)channel->tag,
        channel->comm == COMM_WORLD ? "" : " on a communicator other than MPI_COMM_WORLD");
    if (leftover->count > channel->open)
        g_string_append_printf(message, " From this line, %s lost in all.",
                               words_of(leftover->count, "message is", "messages are").text);
    finding.message = g_string_free(message, FALSE);
    json_t *near = json_null();
    if (lost->miss) {
        finding_mention(&finding, lost->receive->site->place,
                        "A near miss, in which only %s: %s at %s on %s asks for %s.",
                        misses[lost->miss].words, lost->receive->name,
                        site_label(lost->receive->site), wording_one(lost->waiter),
                        wording_message(job, lost->receive));
        near = with_place(json_pack("{ss si so so}", "differs", misses[lost->miss].kind, "rank",
                                    lost->waiter->process->rank, "peer",
                                    cell_if(lost->receive->peer >= 0, lost->receive->peer), "tag",
                                    cell_if(lost->receive->tag >= 0, lost->receive->tag)),
                          &lost->receive->site->place);
    }
    finding.fix = g_strdup(misses[lost->miss].fix);
    finding.evidence = json_pack("{ss si si sI sI sI so}", "kind", "unreceived", "sender",
                                 channel->sender, "receiver", channel->receiver, "comm",
                                 (json_int_t)channel->comm, "tag", (json_int_t)channel->tag,
                                 "messages", (json_int_t)leftover->count, "near_miss", near);
    analysis_add_fault(results, finding);
}

static void tell_forgotten(const struct job *job, const struct leftover *leftover,
                           struct analysis_results *results)
{
    const struct operation *operation = leftover->operation;
    struct finding finding =
        fault_new(job, FINDING_MPI_MISMATCH, leftover->standings, operation->site);
    bool is_in_vain = is_vain_receive(operation);
    finding.message = g_strdup_printf(
        "%s of %s never completed by a wait or a test before MPI_Finalize.%s%s",
        leftover->count == 1 ? "A request" : words_of(leftover->count, "", "requests").text,
        interned("%s %s", operation->name, leftover->count == 1 ? "was" : "were"),
        operation->kind == POST_COLLECTIVE
            ? ""
            : interned(" On %s it is for %s%s.", wording_one(leftover->owner),
                       wording_message(job, operation), is_in_vain ? ", which was never sent" : ""),
        operation->is_unsure ? " It may be another send instead, since the library gives one "
                               "handle to all that finish at once."
                             : "");
    finding.fix = g_strdup(
        is_in_vain ? "Send the message, or cancel the request with MPI_Cancel and then wait for it."
                   : "Wait for the request before its buffer is used again, and check that its "
                     "variable is not overwritten first.");
    finding.evidence =
        json_pack("{ss so sI}", "kind", "incomplete-request", "call", cell_text(operation->name),
                  "requests", (json_int_t)leftover->count);
    analysis_add_fault(results, finding);
}

static void collect(const struct job *job, const GArray *all, const bool *has_failed,
                    struct groups *leftovers)
{
    g_autoptr(GHashTable) near_misses = g_hash_table_new(NULL, NULL);
    EACH (const struct lost, lost, all) {
        if (has_failed[lost->channel->receiver])
            continue;
        struct leftover *leftover = groups_get(
            leftovers,
            (struct group_key){lost->site, lost->miss ? lost->receive->site : NULL, lost->miss, 0});
        leftover->lost = leftover->count ? leftover->lost : *lost;
        leftover->count += lost->channel->open;
        standings_add(&leftover->standings, job_rank(job, lost->channel->sender));
        standings_add(&leftover->standings,
                      lost->miss ? lost->waiter : job_rank(job, lost->channel->receiver));
        g_hash_table_add(near_misses, (gpointer)lost->receive);
    }
    EACH_POINTER (const struct standing, standing, job->ranks) {
        EACH (const struct operation, operation, standing->operations) {
            if (!is_forgotten(standing, operation) || has_failed[standing->process->rank] ||
                g_hash_table_contains(near_misses, operation))
                continue;
            struct leftover *leftover =
                groups_get(leftovers, (struct group_key){operation->site, operation->name, -1, 0});
            leftover->owner = leftover->count ? leftover->owner : standing;
            leftover->operation = leftover->count++ ? leftover->operation : operation;
            standings_add(&leftover->standings, standing);
        }
    }
}

bool leftovers_tell(const struct mail *mail, const struct blocking *blocking,
                    struct analysis_results *results, GError **error)
{
    const struct job *job = blocking->job;
    g_autoptr(GArray) all = list_lost(mail, blocking);
    g_autoptr(GArray) failures = g_array_set_size(ARRAY_OF(bool), job->ranks->len);
    bool *has_failed = (bool *)failures->data;
    if (!read_ranks(mail, all, has_failed, error))
        return false;
    struct groups leftovers = groups_new(sizeof(struct leftover));
    collect(job, all, has_failed, &leftovers);
    EACH_POINTER (struct leftover, leftover, leftovers.all) {
        if (leftover->operation)
            tell_forgotten(job, leftover, results);
        else
            tell_lost(job, leftover, results);
        g_ptr_array_unref(leftover->standings);
    }
    groups_clear(&leftovers);
    return true;
}
