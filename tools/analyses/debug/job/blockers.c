/* Says what holds a job up where there is no deadlock, or none that the trace can prove. */
#include "tools/analyses/common/host_tasks.h"
#include "tools/analyses/debug/job/job.h"

#define BLOCKERS_SHOWN 3
#define LONG_LAUNCH_NS (4 * BLOCKED_NS)

static bool waits_for_gpu(const struct rank_state *rank)
{
    EACH (const struct thread, thread, rank->threads)
        if (thread_waits_in(thread, DOMAIN_CUDA) && thread->duration_ns >= BLOCKED_NS)
            return rank->launches->len > 0;
    return false;
}

/* How many of the oldest launches may be the one that holds the rank up. */
static guint suspect_count(const struct rank_state *rank)
{
    return process_is_always_on(&rank->process) ? rank->launches->len : 1;
}

/* If one thread of a rank is blocked, the job waits for another thread of that rank. */
static const struct thread *blocking_thread(const struct rank_state *rank)
{
    if (rank->rescuer)
        return rank->rescuer;
    EACH (const struct thread, thread, rank->threads)
        if (thread->computes && first_thread(rank)->activity == ACTIVITY_OWN_CODE)
            return thread;
    return first_thread(rank);
}

static bool is_one_long_wait(const struct thread *thread)
{
    return 2 * thread->wait.duration_ns > thread->duration_ns;
}

static bool is_busy(const struct thread *thread)
{
    return thread->computes || thread->duration_ns < BLOCKED_NS;
}

static enum cause cause_in_call(const struct job *job, const struct rank_state *rank,
                                const struct thread *thread)
{
    EACH (const struct operation, operation, rank->operations) {
        if (operation->wait_call != thread->call)
            continue;
        if (operation->kind == POST_NULL_BUFFER)
            return CAUSE_NULL_BUFFER;
        if (collectives_is_mismatched(job, operation))
            return CAUSE_MISMATCH;
    }
    return CAUSE_CALL;
}

static bool is_in_nccl_mismatch(const struct job *job, const struct rank_state *rank)
{
    EACH (const struct nccl_operation, operation, rank->nccl_operations)
        if (!operation->end && collectives_is_mismatched(job, &operation->operation))
            return true;
    return false;
}

/* Blockers with the same cause and site are one group. */
static struct group_key blocker_key(const struct job *job, const struct rank_state *rank)
{
    const struct thread *thread = blocking_thread(rank);
    const struct launch *launch = oldest_launch(rank);
    if (rank->has_died_first)
        return (struct group_key){.kind = CAUSE_DEATH};
    if (!thread)
        return (struct group_key){.kind = rank->exit.state == STATE_FINISHED ? CAUSE_FINISHED
                                                                             : CAUSE_UNRECORDED};
    if (is_in_nccl_mismatch(job, rank))
        return (struct group_key){thread->call_site, .kind = CAUSE_MISMATCH};
    if (launch && (waits_for_gpu(rank) || (rank->process.end - launch->time >= LONG_LAUNCH_NS &&
                                           !process_is_always_on(&rank->process))))
        return (struct group_key){launch->site, .kind = CAUSE_KERNEL};
    if (rank->rescuer && rank->rescue_ns < INT64_MAX)
        return (struct group_key){first_thread(rank)->call_site, .kind = CAUSE_CYCLE};
    return (struct group_key){
        thread->call_site, is_one_long_wait(thread) ? thread->wait.site : NULL,
        .kind = is_busy(thread)                         ? CAUSE_BUSY
                : thread->activity == ACTIVITY_OWN_CODE ? CAUSE_ASLEEP
                                                        : cause_in_call(job, rank, thread)};
}

/* "in step at solver.c:12 for 3 s" */
static const char *whereabouts_text(const struct thread *thread)
{
    const char *duration = duration_text(thread->duration_ns);
    const struct thread_wait *wait = &thread->wait;
    if (wait->function && is_one_long_wait(thread))
        return interned("in %s at %s for %s, where it %s", wait->function, site_label(wait->site),
                        duration_text(wait->duration_ns), host_activity_words(wait->kind));
    if (wait->function)
        return interned("in its own code for %s, and was last seen in %s at %s, where it %s",
                        duration, wait->function, site_label(wait->site),
                        host_activity_words(wait->kind));
    if (thread->activity == ACTIVITY_OWN_CODE && thread->sample)
        return interned("%s for %s", place_text(thread->sample), duration);
    if (!thread->function)
        return interned("in thread %u, which has made no recorded call", thread->id);
    return interned("%s %s at %s, for %s", thread->activity == ACTIVITY_OWN_CODE ? "after" : "in",
                    thread->function->name, site_label(thread->call_site), duration);
}

static const char *cycle_text(const struct rank_state *rank)
{
    const struct thread *waiter =
        rank->rescuer->needs->len ? rank->rescuer : rank->waiters->pdata[0];
    const char *escape = waiter == rank->rescuer || rank->rescuer->is_apart
                             ? "that loop of polls gives up"
                             : interned("thread %u of %s wakes up and sends", rank->rescuer->id,
                                        process_text(&rank->process));
    return interned("waiting %s, and no other rank is free to help. That is a deadlock unless %s, "
                    "which the trace cannot tell. After %s, `warptrace debug` counts it as one.",
                    whereabouts_text(waiter), escape, duration_text(rank->rescue_ns));
}

/* Without times from the GPU, any launch since the last wait may be the one that has not ended. */
static const char *untimed_launches_text(const struct rank_state *rank)
{
    const struct launch *first = oldest_launch(rank);
    const struct launch *last = first + rank->launches->len - 1;
    return interned(
        "held up by the GPU, %s. That has not finished one of %s: the first is %s at %s, "
        "and the last is %s at %s. To see which one, record without --always-on.",
        whereabouts_text(blocking_thread(rank)),
        words_of(rank->launches->len, "launch", "launches").text, launch_text(first->kernel),
        site_label(first->site), launch_text(last->kernel), site_label(last->site));
}

/* The rest of a sentence that begins with "rank 1 is". */
static const char *blocker_text(const struct process_group *blockers)
{
    const struct rank_state *rank = blockers->processes->pdata[0];
    const struct launch *launch = oldest_launch(rank);
    const struct thread *thread = blocking_thread(rank);
    switch (blockers->key.kind) {
    case CAUSE_KERNEL:
        if (suspect_count(rank) > 1)
            return untimed_launches_text(rank);
        return interned("held up by %s, launched at %s, which has not ended in %s.%s",
                        launch_text(launch->kernel), site_label(launch->site),
                        duration_text(rank->process.end - launch->time),
                        rank->usual_ns
                            ? interned(" It took at most %s before.", duration_text(rank->usual_ns))
                            : "");
    case CAUSE_BUSY:
        return interned("%s, %s.%s",
                        thread->duration_ns < BLOCKED_NS ? "busy"
                        : rank->exit.has_nccl            ? "slow or stuck"
                                                         : "slow or stuck outside MPI",
                        whereabouts_text(thread),
                        !rank->rescuer     ? ""
                        : thread->is_apart ? " That thread can still end the loop of polls."
                                           : " That thread can still send.");
    case CAUSE_ASLEEP:
        return interned("%s%s.",
                        thread->wait.function ? "" : "in no recorded call and not seen computing, ",
                        whereabouts_text(thread));
    case CAUSE_MISMATCH:
        return interned("%s, after the ranks' collective calls have stopped matching.",
                        whereabouts_text(thread));
    case CAUSE_NULL_BUFFER:
        return interned("%s. That call was given a null pointer as its buffer.",
                        whereabouts_text(thread));
    case CAUSE_CYCLE:
        return cycle_text(rank);
    case CAUSE_CALL:
        return interned("%s.", whereabouts_text(thread));
    case CAUSE_FINISHED:
        return "finished already.";
    default:
        return "not recorded at the end.";
    }
}

/* False if the blockers may themselves be waiting for the ranks that wait for them. */
static bool rules_out_deadlock(const struct process_group *blockers)
{
    const struct rank_state *rank = blockers->processes->pdata[0];
    if (blockers->key.kind != CAUSE_KERNEL)
        return blockers->key.kind == CAUSE_BUSY;
    for (guint i = 0; i < suspect_count(rank); i++) {
        const char *kernel = oldest_launch(rank)[i].kernel;
        if (!kernel || kernel_is_communication(kernel))
            return false;
    }
    return true;
}

/* False if another thread or process must end the wait, since the trace does not show which one.
 * A loop of short waits may wait for anything. */
static bool explains_itself(const struct thread *thread)
{
    const struct thread_wait *wait = &thread->wait;
    return wait->function && (wait->kind <= HOST_WAIT_FILE || wait->kind == HOST_WAIT_SLEEP) &&
           is_one_long_wait(thread);
}

/* For a rank that is held up by a graph or by a kernel of NCCL. */
static const char *unseen_wait_text(const struct rank_state *rank)
{
    if (rank->exit.has_nccl && oldest_launch(rank)->kernel && !process_is_always_on(&rank->process))
        return "No rank is seen to be missing from that operation. Look for a rank that is not in "
               "the trace, or for a fault of the network: run the job with NCCL_DEBUG=INFO.";
    return "That may be NCCL waiting for another rank, which the trace does not show. "
           "Run the job with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=COLL to see its calls.";
}

/* What the trace cannot see of these blockers, and the command that would show it; or NULL. */
static const char *blind_spot_text(const struct process_group *blockers)
{
    const struct rank_state *rank = blockers->processes->pdata[0];
    const bool lives = rank->exit.state == STATE_RUNNING || rank->exit.state == STATE_SILENT;
    const char *gdb =
        lives
            ? interned("run `gdb -p %d -batch -ex 'thread apply all bt'` on %s",
                       (int)rank->process.pid, rank->process.host)
            : "run the job again, and `gdb -p PID -batch -ex 'thread apply all bt'` while it hangs";
    switch (blockers->key.kind) {
    case CAUSE_ASLEEP:
    case CAUSE_CALL:
        if (explains_itself(blocking_thread(rank)))
            return NULL;
        return interned("The trace does not show what %s waits for. To see that, %s.",
                        process_text(&rank->process), gdb);
    case CAUSE_UNRECORDED:
        return "So the trace cannot rule out a deadlock. Use `warptrace record` on all ranks, and "
               "without a window.";
    case CAUSE_KERNEL:
        return rules_out_deadlock(blockers) ? NULL : unseen_wait_text(rank);
    default:
        return NULL;
    }
}

static int by_cause(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const struct process_group *const *)a)->key.kind,
                   (*(const struct process_group *const *)b)->key.kind);
}

static bool is_blocker(const struct rank_state *rank)
{
    if (!rank->is_blocked)
        return rank->is_awaited || (!rank->has_died_first && waits_for_gpu(rank));
    return rank->rescuer &&
           (rank->needs_rescue || (rank->is_awaited && rank->rescue_ns == INT64_MAX));
}

/* Fills `blockers`, and `waiting` with the other ranks that are blocked but not stuck. */
static void find_blockers(const struct job *job, struct groups *blockers, GPtrArray *waiting)
{
    EACH_POINTER (const struct rank_state, rank, job->ranks)
        EACH (const struct thread, thread, rank->threads)
            EACH (const struct need, need, thread->needs)
                EACH_POINTER (struct rank_state, other, need->ranks)
                    other->is_awaited |= !rank->is_stuck;
    EACH_POINTER (struct rank_state, rank, job->processes) {
        if (is_blocker(rank))
            PROCESS_GROUP(struct process_group, blockers, blocker_key(job, rank), rank);
        else if (rank->is_blocked && !rank->is_stuck)
            g_ptr_array_add(waiting, rank);
    }
}

/* For a job in which nobody is seen to wait for another rank. */
static void find_long_calls(const struct job *job, struct groups *blockers)
{
    EACH_POINTER (struct rank_state, rank, job->processes) {
        const struct thread *thread = first_thread(rank);
        if (thread && thread->activity == ACTIVITY_CALL && !is_busy(thread) &&
            (!thread_waits_in(thread, DOMAIN_CUDA) || rank->has_timed_out))
            PROCESS_GROUP(struct process_group, blockers, blocker_key(job, rank), rank);
    }
}

static void describe_waiting(const struct job *job, const struct groups *blockers,
                             GPtrArray *waiting, char **text)
{
    const struct process_group *first = blockers->all->pdata[0];
    bool has_none = true;
    EACH_POINTER (const struct process_group, group, blockers->all)
        has_none &= rules_out_deadlock(group);
    sentence_add(text,
                 interned("%s%s %s for %s.", has_none ? "There is no deadlock: " : "",
                          process_set_text(waiting), waiting->len == 1 ? "waits" : "wait",
                          blockers->all->len == 1 ? process_set_text(first->processes) : "others"));
    const struct rank_state *waiter = waiting->pdata[0];
    const struct need *need =
        &g_array_index(((const struct thread *)waiter->waiters->pdata[0])->needs, struct need, 0);
    if (!need_is_of_nccl(need))
        return;
    const struct operation *operation = need->operation;
    sentence_add(text,
                 interned("%s has %s at %s, and needs %s.", process_text(&waiter->process),
                          operation->captured_at ? "launched a graph"
                                                 : interned("called %s", operation->function->name),
                          site_label(operation->site), need_text(job, need)));
}

enum cause blockers_describe(const struct job *job, bool is_explained, char **text)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    SCOPED(groups) blockers = {0};
    find_blockers(job, &blockers, waiting);
    if (!blockers.all && !is_explained)
        find_long_calls(job, &blockers);
    if (!blockers.all)
        return CAUSE_NONE;
    if (groups_find(&blockers, (struct group_key){.kind = CAUSE_DEATH})) {
        if (waiting->len)
            sentence_add(text, interned("%s then waited for it.", process_set_text(waiting)));
        return CAUSE_DEATH;
    }
    g_ptr_array_sort(blockers.all, by_cause);
    bool has_deadlock = false;
    EACH_POINTER (const struct rank_state, rank, job->ranks)
        has_deadlock |= rank->is_deadlocked;
    if (waiting->len && !has_deadlock)
        describe_waiting(job, &blockers, waiting, text);
    int shown = 0;
    const char *blind_spot = NULL;
    EACH_POINTER (const struct process_group, group, blockers.all) {
        const char *who = job->processes->len > 1 ? process_set_text(group->processes) : "it";
        if (shown++ < BLOCKERS_SHOWN)
            sentence_add(text, interned("%s %s %s", who, group->processes->len == 1 ? "is" : "are",
                                        blocker_text(group)));
        blind_spot = blind_spot ? blind_spot : blind_spot_text(group);
        EACH_POINTER (struct rank_state, rank, group->processes)
            rank->is_blamed = true;
    }
    if (blind_spot)
        sentence_add(text, blind_spot);
    return (enum cause)((const struct process_group *)blockers.all->pdata[0])->key.kind;
}
