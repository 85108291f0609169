/* Finds the *rescuer* of a blocked rank: a thread that may still act, and so end the wait.
 *
 * A thread that works is one for as long as it works. A trace cannot show whether a sleeping thread
 * will send, or whether a loop of polls will give up. These count until the wait has lasted long.
 */
#include "tools/analyses/debug/job/job.h"

#define FOREVER INT64_MAX
#define PATIENCE_NS INT64_C(60000000000)
#define SHORT_PATIENCE_NS INT64_C(10000000000) /* such threads mostly belong to a library */

/* A loop that spins on a request needs that request. One that pauses, or that only probes for a
 * message, is as likely to have a time limit or other work. */
static bool may_give_up(const struct thread *thread)
{
    bool has_request = false;
    EACH (const struct need, need, thread->needs)
        has_request |= need->operation != NULL;
    return thread->activity == ACTIVITY_POLLING && (thread->pauses || !has_request);
}

/* For how long a wait, which began at `blocked_since`, the thread counts as a rescuer. */
static int64_t patience_with(const struct thread *thread, int64_t blocked_since, bool is_polling)
{
    if (thread->is_apart && !is_polling)
        return 0;
    if (thread->needs->len)
        return may_give_up(thread) ? PATIENCE_NS : 0;
    if (!thread->communicates && (!thread->status || thread->status == THREAD_HELPS_LIBRARY))
        return 0;
    if (thread->activity != ACTIVITY_OWN_CODE || thread->computes ||
        thread->status == THREAD_RUNS || (thread->function && thread->duration_ns < BLOCKED_NS))
        return FOREVER;
    switch (thread->status) {
    case THREAD_SLEEPS:
        return PATIENCE_NS;
    case THREAD_WAITS_FOR_EVENT:
        return thread->communicates ? PATIENCE_NS : SHORT_PATIENCE_NS;
    case THREAD_WAITS_FOR_THREAD:
    case THREAD_ENDED:
        return 0;
    default:
        return MAX(thread->since, thread->sample_time) >= blocked_since ? SHORT_PATIENCE_NS : 0;
    }
}

static bool could_send(const struct thread *thread)
{
    return thread->status == THREAD_SLEEPS || thread->status == THREAD_WAITS_FOR_EVENT ||
           (thread->communicates && !thread->status);
}

void rescuer_find(struct rank_state *rank)
{
    int64_t blocked_since = INT64_MIN;
    bool is_polling = false;
    EACH_POINTER (const struct thread, thread, rank->waiters) {
        blocked_since = MAX(blocked_since, thread->since);
        is_polling |= thread->activity == ACTIVITY_POLLING;
    }
    EACH (const struct thread, thread, rank->threads) {
        const int64_t patience = patience_with(thread, blocked_since, is_polling);
        const int64_t quiet_since = MAX(blocked_since, thread->since);
        rank->has_idle_threads |= !thread->needs->len && !thread->is_apart && could_send(thread);
        if (patience > rank->rescue_ns && patience > rank->process.end - quiet_since) {
            rank->rescuer = thread;
            rank->rescue_ns = patience;
        }
    }
}
