/* Finds the operations of NCCL that have not finished, and which ranks each of them needs.
 *
 * An operation needs the members that have not *started* it: those that have not made the call, and
 * those whose kernel is queued behind another one. The host waits for it in some later CUDA call,
 * or in NCCL's own call while NCCL connects the ranks. */
#include "tools/analyses/debug/job/job.h"

#define GPU_CLOCK_ERROR_NS 1000000
#define NO_PEER (-1)

/* One member's collectives, or its sends to or receives from one peer. The launches of one captured
 * operation are counted apart, since all members must launch the graphs of the same capture. */
struct counter {
    struct group_key key;
    int64_t posted;
    int64_t first_queued; /* a position, or 0 */
};

struct seat { /* keyed by communicator and rank in it */
    struct group_key key;
    struct rank_state *rank;
};

/* `captured` is the ordinal of a captured operation, or 0. */
static struct group_key counter_key(int64_t comm, int64_t member, int64_t kind, int64_t peer,
                                    int64_t captured)
{
    return (struct group_key){AS_POINTER(comm), AS_POINTER(member),
                              (int64_t)((uint64_t)captured << 8 | (uint64_t)kind),
                              kind == POST_COLLECTIVE ? NO_PEER : peer};
}

static struct counter *counter_of(struct job *job, const struct nccl_op_row *op)
{
    return groups_add(&job->nccl_counters,
                      counter_key(op->comm, op->comm_rank, op->kind, db_or(op->peer, NO_PEER),
                                  op->replay ? op->ordinal : 0),
                      sizeof(struct counter));
}

/* In its counter, from 1. */
static int64_t position_of(int64_t ordinal, int64_t replay)
{
    return replay ? replay : ordinal;
}

static struct rank_state *rank_at(const struct job *job, int64_t comm, int64_t member)
{
    const struct seat *seat = groups_find(&job->nccl_seats, GROUP_KEY(NULL, NULL, comm, member));
    return seat ? seat->rank : NULL;
}

static struct members *members_of(struct job *job, int64_t comm, const struct rank_state *rank)
{
    return PROCESS_GROUP(struct members, &job->members, GROUP_KEY(NULL, NULL, comm, DOMAIN_NCCL),
                         rank);
}

static int by_call(gconstpointer call, gconstpointer launch)
{
    return COMPARE(*(const int64_t *)call, ((const struct launch *)launch)->call);
}

static const struct launch *find_launch(const struct rank_state *rank, int64_t call)
{
    return rank->launches->len ? bsearch(&call, rank->launches->data, rank->launches->len,
                                         sizeof(struct launch), by_call)
                               : NULL;
}

/* Keeps the operation if it had not finished by the time `until`, or if its kernel took long. */
static void add_if_pending(struct job *job, struct rank_state *rank, const struct batch *batch,
                           const struct nccl_op_row *row, int64_t until)
{
    const struct launch *launch = find_launch(rank, row->launch_call);
    struct kernel_row kernel;
    const bool has_run = DB_GET(batch->db, kernel, row->kernel, &kernel) && kernel.duration_ns > 0;
    const int64_t end =
        has_run ? CLAMP(kernel.start_ns, 0, TIME_MAX) + MIN(kernel.duration_ns, DURATION_MAX) : 0;
    const bool is_in_call = !row->launch_call && row->wait_call &&
                            batch_call(batch, row->wait_call).duration_ns == DB_NULL;
    const bool is_pending = has_run ? end > until : launch || is_in_call || !row->wait_call;
    if (!is_pending && (!has_run || kernel.duration_ns < BLOCKED_NS || until < INT64_MAX))
        return;
    const struct api_call_row post = batch_call(batch, row->post_call);
    const struct api_call_row call = row->replay ? batch_call(batch, row->launch_call) : post;
    const struct nccl_operation operation = {
        {.time = CLAMP(call.start_ns, 0, TIME_MAX),
         .kind = (enum post_kind)row->kind,
         .function = lookup_function(batch->lookup, post.function),
         .site = lookup_site(batch->lookup, call.stack),
         .captured_at = row->replay ? lookup_site(batch->lookup, post.stack) : NULL,
         .post_call = row->post_call,
         .wait_call = is_in_call ? row->wait_call : 0,
         .comm = row->comm,
         .ordinal = row->ordinal,
         .peer = UNKNOWN,
         .tag = TAG_ANY,
         .members = members_of(job, row->comm, NULL)},
        .launch_call = row->launch_call,
        .replay = row->replay,
        .end = is_pending ? 0 : end,
        .member = (int)row->comm_rank,
        .size = (int)CLAMP(row->comm_size, 0, RANKS_MAX),
        .other = (int)CLAMP(row->peer, NO_PEER, RANKS_MAX),
        .is_queued = has_run  ? kernel.start_ns > until
                     : launch ? launch->is_queued && !process_is_always_on(&rank->process)
                              : !is_in_call};
    struct counter *counter = counter_of(job, row);
    if (call.start_ns > until)
        return;
    if (operation.is_queued && !counter->first_queued)
        counter->first_queued = position_of(row->ordinal, row->replay);
    g_array_append_val(rank->nccl_operations, operation);
}

static bool is_valid(const struct nccl_op_row *row)
{
    return (row->replay || !row->is_captured) && (uint64_t)row->kind <= POST_COLLECTIVE;
}

void nccl_waits_read(struct job *job, struct rank_state *rank, const struct batch *batch)
{
    DB_EACH (batch->db, nccl_member, row, batch->process->base) {
        GROUP(struct seat, &job->nccl_seats, NULL, NULL, row.comm, row.comm_rank)->rank = rank;
        members_of(job, row.comm, rank);
    }
    DB_EACH (batch->db, nccl_op, row, batch->process->base) {
        if (!is_valid(&row))
            continue;
        if (rank->threads->len)
            add_if_pending(job, rank, batch, &row, INT64_MAX);
        /* Until NCCL has connected the ranks, it does not report the peer of a message. */
        const bool lacks_peer = row.kind != POST_COLLECTIVE && row.peer == DB_NULL;
        struct counter *counter = counter_of(job, &row);
        counter->posted =
            MAX(counter->posted, lacks_peer ? 1 : position_of(row.ordinal, row.replay));
    }
}

static bool waits_in_mpi(const struct rank_state *rank)
{
    EACH (const struct thread, thread, rank->threads)
        if (thread_waits_in(thread, DOMAIN_MPI))
            return true;
    return false;
}

enum progress {
    PROGRESS_ABSENT,
    PROGRESS_QUEUED,
    PROGRESS_STARTED /* or the trace cannot tell */
};

/* True if its position is right in a trace that lacks some calls. */
static bool is_counted_always(const struct nccl_operation *own)
{
    return own->operation.kind == POST_COLLECTIVE && !own->replay;
}

/* How far another member is with its side of the operation. */
static enum progress progress_of(const struct job *job, const struct nccl_operation *own,
                                 int member)
{
    const struct operation *operation = &own->operation;
    const struct rank_state *rank = rank_at(job, operation->comm, member);
    const enum post_kind kind = operation->kind == POST_SEND   ? POST_RECV
                                : operation->kind == POST_RECV ? POST_SEND
                                                               : POST_COLLECTIVE;
    const int64_t captured = own->replay ? operation->ordinal : 0;
    const int64_t position = position_of(operation->ordinal, own->replay);
    const struct counter *counter = groups_find(
        &job->nccl_counters, counter_key(operation->comm, member, kind, own->member, captured));
    if (!rank || (!is_counted_always(own) && !rank->exit.is_exact) ||
        (kind != POST_COLLECTIVE &&
         groups_find(&job->nccl_counters, counter_key(operation->comm, member, kind, NO_PEER, 0))))
        return PROGRESS_STARTED;
    if (!counter || counter->posted < MAX(position, 1))
        return PROGRESS_ABSENT;
    /* While a rank waits in MPI, its GPU may still get to a queued kernel. */
    return counter->first_queued && counter->first_queued <= position && !waits_in_mpi(rank)
               ? PROGRESS_QUEUED
               : PROGRESS_STARTED;
}

struct laggards { /* the members that have not started an operation */
    struct process_group group;
    bool has_absent;
};

/* All members of a collective share the result. */
static const struct laggards *laggards_of(struct job *job, const struct nccl_operation *own)
{
    const struct operation *operation = &own->operation;
    const bool is_collective = operation->kind == POST_COLLECTIVE;
    const struct group_key key = {is_collective ? AS_POINTER(own->replay) : own, job,
                                  operation->comm, operation->ordinal};
    struct laggards *laggards = groups_find(&job->rank_sets, key);
    if (laggards)
        return laggards;
    laggards = PROCESS_GROUP(struct laggards, &job->rank_sets, key, NULL);
    const bool has_peer = !is_collective && own->other != NO_PEER;
    const int last = has_peer ? own->other : own->size - 1;
    for (int member = has_peer ? own->other : 0; member <= last; member++) {
        if (!is_collective && !has_peer && member == own->member)
            continue;
        const enum progress progress = progress_of(job, own, member);
        if (progress != PROGRESS_STARTED)
            PROCESS_GROUP(struct laggards, &job->rank_sets, key,
                          rank_at(job, operation->comm, member));
        laggards->has_absent |= progress == PROGRESS_ABSENT;
    }
    return laggards;
}

/* Returns a need without ranks if the operation needs nobody, or if that is unknown. */
static struct need need_of(struct job *job, const struct rank_state *rank,
                           struct nccl_operation *own)
{
    struct operation *operation = &own->operation;
    const bool is_collective = operation->kind == POST_COLLECTIVE;
    const struct rank_state *peer = rank_at(job, operation->comm, own->other);
    const bool lacks_peer = !is_collective && own->other == NO_PEER;
    operation->peer = peer ? peer->process.rank : lacks_peer ? PEER_ANY : UNKNOWN;
    if ((!operation->ordinal && !lacks_peer) || (!is_counted_always(own) && !rank->exit.is_exact))
        return (struct need){0};
    const struct laggards *laggards = laggards_of(job, own);
    GPtrArray *ranks = laggards->group.processes;
    operation->is_matched = !laggards->has_absent;
    if (!ranks->len || (lacks_peer && (int)ranks->len < own->size - 1))
        return (struct need){0};
    return (struct need){operation, ranks,
                         function_is(operation->function, own->other == own->member
                                                              ? FN_ROOT_NEEDS_ALL
                                                              : FN_ALL_NEED_ALL)};
}

static bool is_running(const struct nccl_operation *operation)
{
    return !operation->end && !operation->is_queued;
}

static bool communicates(const struct rank_state *rank, const struct launch *launch)
{
    if (launch->kernel)
        return kernel_is_communication(launch->kernel);
    EACH (const struct nccl_operation, operation, rank->nccl_operations)
        if (operation->launch_call == launch->call && !operation->end)
            return true;
    return false;
}

/* True if the GPU runs something else too, for which the host may be waiting. */
static bool has_other_work(const struct rank_state *rank)
{
    EACH (const struct launch, launch, rank->launches)
        if (!launch->is_queued && !communicates(rank, launch))
            return true;
    return false;
}

/* A thread that only polls the GPU and never communicates is a watchdog. */
static bool may_wait_for_nccl(const struct rank_state *rank, const struct thread *thread)
{
    if (thread->activity == ACTIVITY_POLLING
            ? !thread->communicates || thread->duration_ns < POLLING_NS
            : thread->duration_ns < BLOCKED_NS)
        return false;
    return thread_waits_in(thread, DOMAIN_NCCL) ||
           (thread_waits_in(thread, DOMAIN_CUDA) &&
            (process_is_always_on(&rank->process) || !has_other_work(rank)));
}

void nccl_waits_find_needs(struct job *job, struct rank_state *rank, struct thread *thread)
{
    if (!may_wait_for_nccl(rank, thread))
        return;
    int64_t launch = -1;
    bool has_one_launch = true;
    EACH (struct nccl_operation, operation, rank->nccl_operations) {
        /* A graph does not get past its first operation that lacks a member. */
        const bool is_behind = operation->replay && operation->launch_call == launch;
        const struct need need =
            is_running(operation) && !is_behind ? need_of(job, rank, operation) : (struct need){0};
        if (!need.ranks)
            continue;
        has_one_launch &= launch < 0 || launch == operation->launch_call;
        launch = operation->launch_call;
        g_array_append_val(thread->needs, need);
    }
    thread->needs_all = has_one_launch; /* of several kernels, the thread may wait for any */
}

/* A kernel was aborted if it has ended while a member that it needs had not made the call. */
static int64_t time_of_abort(struct job *job, const struct rank_state *rank)
{
    EACH (struct nccl_operation, own, rank->nccl_operations) {
        const struct need need = own->end ? need_of(job, rank, own) : (struct need){0};
        if (!need.ranks || own->operation.is_matched ||
            !(need.needs_all || own->operation.kind == POST_RECV))
            continue;
        const int64_t date = process_end_date(&rank->process) - (rank->process.end - own->end);
        EACH_POINTER (const struct rank_state, other, need.ranks)
            if (other->exit.is_exact && process_end_date(&other->process) > date)
                return own->end;
    }
    return 0;
}

/* Reads the threads and the operations again, as they were at that time. */
static void go_back(struct job *job, struct rank_state *rank, int64_t time,
                    struct document *document)
{
    struct process process = rank->process;
    process.end = time;
    SCOPED(reopened) reopened = process_reopen(&process, document);
    EACH (struct thread, thread, rank->threads)
        thread_clear(thread);
    g_array_set_size(rank->threads, 0);
    g_array_set_size(rank->launches, 0);
    g_array_set_size(rank->nccl_operations, 0);
    threads_read(rank, &reopened.batch, time);
    DB_EACH (reopened.batch.db, nccl_op, row, process.base)
        if (is_valid(&row))
            add_if_pending(job, rank, &reopened.batch, &row, time);
}

static const struct operation *oldest_running(const struct rank_state *rank)
{
    EACH (const struct nccl_operation, operation, rank->nccl_operations)
        if (is_running(operation))
            return &operation->operation;
    return NULL;
}

/* The thread that waits says more than a watchdog. If a timeout has already ended the host's wait,
 * the operation's own call stands for it. */
static void put_waiter_first(struct rank_state *rank, const struct operation *operation)
{
    struct thread *threads = &g_array_index(rank->threads, struct thread, 0);
    EACH (struct thread, thread, rank->threads) {
        if (may_wait_for_nccl(rank, thread)) {
            const struct thread waiter = *thread;
            *thread = *threads;
            *threads = waiter;
            return;
        }
    }
    if (!rank->has_timed_out)
        return;
    *threads = (struct thread){.id = threads->id,
                               .activity = ACTIVITY_CALL,
                               .since = operation->time,
                               .duration_ns = rank->process.end - operation->time,
                               .function = operation->function,
                               .call = operation->post_call,
                               .call_site = operation->site,
                               .communicates = true,
                               .ranges = threads->ranges,
                               .acc_events = threads->acc_events,
                               .needs = threads->needs};
}

/* Without times from the GPU, an operation is known to be unfinished only if it lacks a member. */
static void drop_possibly_finished(struct job *job, struct rank_state *rank)
{
    guint kept = 0;
    EACH (struct nccl_operation, operation, rank->nccl_operations) {
        const bool is_launched = operation->launch_call && !operation->end;
        if (!is_launched || collectives_is_mismatched(job, &operation->operation) ||
            (need_of(job, rank, operation).ranks && !operation->operation.is_matched))
            g_array_index(rank->nccl_operations, struct nccl_operation, kept++) = *operation;
    }
    g_array_set_size(rank->nccl_operations, kept);
}

void nccl_waits_prepare(struct job *job, struct document *document)
{
    EACH_POINTER (struct rank_state, rank, job->processes) {
        if (process_is_always_on(&rank->process))
            drop_possibly_finished(job, rank);
        const int64_t aborted = time_of_abort(job, rank);
        if (aborted)
            go_back(job, rank, aborted - GPU_CLOCK_ERROR_NS, document);
        const struct operation *operation = oldest_running(rank);
        if (!operation || rank->process.end - operation->time < BLOCKED_NS)
            continue;
        rank->has_timed_out = aborted || rank->exit.signal == SIGNAL_ABORT ||
                              rank->exit.state == STATE_EXITED || rank->exit.state == STATE_ABORTED;
        put_waiter_first(rank, operation);
    }
    groups_clear(&job->rank_sets); /* going back has changed who is queued */
}
