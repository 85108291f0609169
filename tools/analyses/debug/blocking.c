#include "tools/analyses/debug/blocking.h"

#include "tools/base/texts.h"

#define POLLING_NS (4 * (int64_t)BLOCKED_NS) /* a loop of polls may have a time limit */

static bool is_one_of(const char *name, const char *const *words)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (; *words; words++)
        if (g_pattern_match_simple(*words, lower))
            return true;
    return false;
}

/* The other members of its communicator. NULL if some are outside the job. */
static GPtrArray *others_of(const struct job *job, const struct standing *standing,
                            const GArray *members)
{
    GPtrArray *others = g_ptr_array_new();
    for (guint i = 0; i < (members ? members->len : job->ranks->len); i++) {
        struct standing *other = job_rank(job, members ? g_array_index(members, int, i) : (int)i);
        if (!other) {
            g_ptr_array_unref(others);
            return NULL;
        }
        if (other != standing)
            g_ptr_array_add(others, other);
    }
    return others;
}

/* A library may route the other collectives so that a rank needs only some of the absent ones. */
static void keep_absent(struct need *need, const struct standing *standing,
                        const struct collectives *collectives)
{
    static const char *const for_all[] = {
        "*barrier",      "*allreduce", "mpi_*allgather", "mpi_alltoall",
        "mpi_ialltoall", "mpi_comm_*", "mpi_cart_*",     NULL};
    static const char *const to_root[] = {"*reduce", "*gather", NULL};
    static const char *const from_root[] = {"*bcast", "*scatter", "*scatterv", NULL};
    const struct operation *operation = need->operation;
    const struct standing *root = job_rank(collectives->job, operation->peer);
    bool is_root_absent = false;
    guint kept = 0;
    need->needs_all = root == standing ? is_one_of(operation->name, to_root)
                                       : is_one_of(operation->name, for_all) &&
                                             !strstr(operation->name, "eighbor");
    EACH_POINTER (struct standing, other, need->others) {
        if (collectives_has_joined(collectives, other, operation))
            continue;
        need->others->pdata[kept++] = other;
        is_root_absent |= other == root;
    }
    if (is_root_absent && is_one_of(operation->name, from_root)) {
        need->others->pdata[0] = (gpointer)root;
        kept = 1;
    }
    g_ptr_array_set_size(need->others, (int)kept);
}

/* Its `others` are NULL if they are unknown, and empty if it needs nobody any more. */
static struct need need_of(const struct collectives *collectives, const struct standing *standing,
                           const struct operation *operation)
{
    const struct job *job = collectives->job;
    struct need need = {operation, NULL, false};
    if (operation->is_matched)
        need.others = g_ptr_array_new();
    else if (operation->kind == POST_NOTHING || operation->comm == UNKNOWN)
        return need;
    else if (operation->kind == POST_COLLECTIVE || operation->peer == PEER_ANY)
        need.others = others_of(job, standing, operation->members);
    else if (job_rank(job, operation->peer))
        standings_add(&need.others, job_rank(job, operation->peer));
    if (need.others && operation->kind == POST_COLLECTIVE)
        keep_absent(&need, standing, collectives);
    return need;
}

static struct need need_of_all(const struct job *job, const struct standing *standing,
                               bool finalizes)
{
    struct need need = {NULL, g_ptr_array_new(), finalizes};
    EACH_POINTER (struct standing, other, job->ranks)
        if (other != standing && !(finalizes && other->finalizes))
            g_ptr_array_add(need.others, other);
    return need;
}

static void clear_needs(GArray *needs)
{
    EACH (struct need, need, needs)
        g_ptr_array_unref(need->others);
    g_array_unref(needs);
}

/* Returns true if the need is met, or unknown. */
static bool add_need(struct block *block, struct need need)
{
    bool is_open = need.others && need.others->len;
    if (is_open)
        g_array_append_val(block->needs, need);
    else if (need.others)
        g_ptr_array_unref(need.others);
    return !is_open;
}

static bool is_exact(const struct standing *standing, const struct need *need)
{
    bool exact = standing->is_exact;
    if (need->operation && need->operation->kind != POST_COLLECTIVE)
        EACH_POINTER (const struct standing, other, need->others)
            exact &= other->is_exact;
    return exact;
}

/* A poll does not say which requests it is for, but a matched one would have ended it. */
static bool read_block(struct block *block, const struct collectives *collectives,
                       const struct standing *standing)
{
    const struct thread *thread = block->thread;
    bool polls = thread->doing == DOING_MPI_POLLS;
    bool takes_any =
        polls || g_str_has_suffix(thread->call, "any") || g_str_has_suffix(thread->call, "some");
    bool may_go_on = false;
    bool finalizes = strcmp(thread->call, "MPI_Finalize") == 0;
    if (finalizes || (polls && thread->probes))
        add_need(block, need_of_all(collectives->job, standing, finalizes));
    EACH (const struct operation, operation, standing->operations) {
        if (operation->is_freed || operation->awaited_by != (polls ? 0 : thread->call_id))
            continue;
        struct need need = need_of(collectives, standing, operation);
        bool is_unknown = !need.others;
        may_go_on |= add_need(block, need) && (is_unknown || !polls);
    }
    block->needs_all = !takes_any;
    EACH (const struct need, need, block->needs)
        block->needs_all &= is_exact(standing, need);
    return block->needs->len && !(takes_any && may_go_on);
}

static struct blocked_rank read_rank(const struct collectives *collectives,
                                     const struct standing *standing)
{
    struct blocked_rank rank = {ARRAY_OF(struct block), false, false};
    int64_t blocked_since = INT64_MIN;
    int64_t others_lived = INT64_MIN; /* the last sign of a thread that could still communicate */
    EACH (const struct thread, thread, standing->threads) {
        struct block block = {thread, ARRAY_OF(struct need), true};
        bool has_waited =
            (thread->doing == DOING_MPI && thread_ns(standing, thread) >= BLOCKED_NS) ||
            (thread->doing == DOING_MPI_POLLS && thread_ns(standing, thread) >= POLLING_NS);
        if (has_waited && read_block(&block, collectives, standing)) {
            g_array_append_val(rank.blocks, block);
            blocked_since = MAX(blocked_since, thread->since);
            continue;
        }
        clear_needs(block.needs);
        if (thread->communicates) {
            rank.has_idle_threads = true;
            others_lived = MAX(others_lived, thread->doing != DOING_OWN_CODE
                                                 ? INT64_MAX
                                                 : MAX(thread->since, thread->seen_at));
        }
    }
    rank.is_stuck = rank.blocks->len &&
                    others_lived < MAX(blocked_since, standing->process->end - 5 * POLLING_NS);
    return rank;
}

bool need_is_hopeless(const struct blocking *blocking, const struct need *need)
{
    EACH_POINTER (const struct standing, other, need->others)
        if (blocking_is_stuck(blocking, other) == need->needs_all)
            return need->needs_all;
    return !need->needs_all;
}

static bool block_is_hopeless(const struct blocking *blocking, const struct block *block)
{
    EACH (const struct need, need, block->needs)
        if (need_is_hopeless(blocking, need) == block->needs_all)
            return block->needs_all;
    return !block->needs_all;
}

/* All blocked ranks start out stuck, and those that may go on release the others. Passes take turns
 * in direction, since chains of waits mostly run along the ranks. */
static void release(struct blocking *blocking)
{
    guint count = blocking->job->ranks->len;
    for (bool has_released = true, ascends = true; has_released; ascends = !ascends) {
        has_released = false;
        for (guint i = 0; i < count; i++) {
            struct blocked_rank *rank = &blocking->ranks[ascends ? i : count - 1 - i];
            EACH (const struct block, block, rank->blocks) {
                if (rank->is_stuck && !block_is_hopeless(blocking, block)) {
                    rank->is_stuck = false;
                    has_released = true;
                }
            }
        }
    }
}

struct blocking blocking_new(const struct job *job, const struct collectives *collectives)
{
    struct blocking blocking = {job, g_new(struct blocked_rank, job->ranks->len)};
    for (guint rank = 0; rank < job->ranks->len; rank++)
        blocking.ranks[rank] = read_rank(collectives, job->ranks->pdata[rank]);
    release(&blocking);
    return blocking;
}

void blocking_clear(struct blocking *blocking)
{
    for (guint rank = 0; rank < blocking->job->ranks->len; rank++) {
        EACH (const struct block, block, blocking->ranks[rank].blocks)
            clear_needs(block->needs);
        g_array_unref(blocking->ranks[rank].blocks);
    }
    g_free(blocking->ranks);
}

const struct blocked_rank *blocking_of(const struct blocking *blocking,
                                       const struct standing *standing)
{
    int rank = standing->process->rank;
    return job_rank(blocking->job, rank) && blocking->ranks[rank].blocks->len
               ? &blocking->ranks[rank]
               : NULL;
}

bool blocking_is_stuck(const struct blocking *blocking, const struct standing *standing)
{
    const struct blocked_rank *rank = blocking_of(blocking, standing);
    return rank && rank->is_stuck;
}

const char *need_in_words(const struct job *job, const struct need *need)
{
    const struct operation *operation = need->operation;
    if (!operation)
        return need->needs_all ? interned("%s to call it too", wording_who(need->others))
                               : "a message from any rank";
    if (operation->kind == POST_COLLECTIVE)
        return interned("%s to %s%s", wording_who(need->others),
                        operation->posted_by == operation->awaited_by
                            ? "call it too"
                            : interned("call %s", operation->name),
                        wording_comm(job, operation));
    return interned(operation->kind == POST_SEND ? "%s to be received" : "%s",
                    wording_message(job, operation));
}
