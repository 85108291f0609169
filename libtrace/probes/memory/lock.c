/* The probe's lock, which is recursive and does not starve a waiting thread.
 *
 * A thread that launches in a loop would take a plain mutex again before a waiting thread wakes up.
 * So every thread locks and unlocks `gate` on its way to `lock`. A thread that has waited for 1 ms
 * keeps `gate` locked until it has `lock`, and so holds the other threads back. While no thread
 * waits that long, the gate costs no context switch. */
#include "libtrace/probes/memory/probe.h"

#define OVERDUE_NS NS_PER_MS
#define TIMEOUT_NS (15 * NS_PER_S) /* longer than any wait of a measurement */

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned depth;
static bool is_stuck; /* the last long wait has timed out; guarded by `gate` */

static bool lock_within(int64_t wait_ns)
{
    struct timespec deadline = deadline_after(CLOCK_REALTIME, wait_ns);
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

bool probe_trylock(void)
{
    bool has_it = depth > 0 || pthread_mutex_trylock(&lock) == 0;
    depth += has_it;
    return has_it;
}

bool probe_lock(void)
{
    if (depth > 0)
        return probe_trylock();
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    bool has_it = lock_within(OVERDUE_NS);
    if (!has_it) {
        pthread_mutex_lock(&gate);
        has_it = !is_stuck && lock_within(TIMEOUT_NS);
        is_stuck = !has_it;
        pthread_mutex_unlock(&gate);
    }
    depth += has_it;
    return has_it;
}

void probe_unlock(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&lock);
}
