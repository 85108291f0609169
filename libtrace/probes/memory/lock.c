/* A thread that launches in a loop would retake a plain mutex before a waiter woke, and starve it.
 * So a waiter that is overdue shuts a gate, which every thread passes on its way to the lock. Left
 * open, the gate spares short turns the cost of a hand-over. */
#include "libtrace/probes/memory/probe.h"

#define OVERDUE_NS NS_PER_MS
#define PATIENCE_NS (15 * NS_PER_S) /* for one turn: longer than a measurement may wait */

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned depth;
static bool is_stuck; /* behind the gate */

static bool lock_within(int64_t wait_ns)
{
    struct timespec deadline = deadline_after(CLOCK_REALTIME, wait_ns);
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

bool turn_take(void)
{
    bool has_it = depth > 0 || pthread_mutex_trylock(&lock) == 0;
    depth += has_it;
    return has_it;
}

bool turn_await(void)
{
    if (depth > 0)
        return turn_take();
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    bool has_it = lock_within(OVERDUE_NS);
    if (!has_it) {
        pthread_mutex_lock(&gate);
        has_it = !is_stuck && lock_within(PATIENCE_NS);
        is_stuck = !has_it;
        pthread_mutex_unlock(&gate);
    }
    depth += has_it;
    return has_it;
}

void turn_end(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&lock);
}
