/* GPU work is recorded if its launch was in the window. CUPTI reports the work much later, so the
 * correlation ids at which the window changed are kept. */
#include <stdatomic.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/probe.h"

#define CHANGES_KEPT 4096    /* more than a stream can have launches queued */
#define IDS_AHEAD (1U << 24) /* that inner calls and other threads may be */

static struct {
    pthread_mutex_t lock;
    atomic_bool is_closed;
    _Atomic uint64_t count;
    _Atomic uint32_t latest; /* correlation id */
    struct change {
        uint32_t correlation;
        int64_t time;
    } changes[CHANGES_KEPT];
} gate = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool gate_pass(uint32_t correlation, int64_t now)
{
    bool is_open = warptrace_window(now);
    if (gate.count || !is_open)
        atomic_store_explicit(&gate.latest, correlation, memory_order_relaxed);
    if (is_open == gate.is_closed) {
        pthread_mutex_lock(&gate.lock);
        if (is_open == gate.is_closed) {
            gate.changes[gate.count % CHANGES_KEPT] = (struct change){correlation, now};
            gate.count++;
            gate.is_closed = !is_open;
        }
        pthread_mutex_unlock(&gate.lock);
    }
    return is_open;
}

/* The gate starts open, so it is open after an even number of changes. Ids wrap around, so
 * their ages are compared. */
static bool was_open(uint32_t correlation, int64_t time)
{
    if (gate.count == 0)
        return true;
    pthread_mutex_lock(&gate.lock);
    uint64_t before = gate.count;
    uint32_t horizon = gate.latest + IDS_AHEAD;
    for (; before > 0 && gate.count - before < CHANGES_KEPT; before--) {
        const struct change *change = &gate.changes[(before - 1) % CHANGES_KEPT];
        if (time ? change->time <= time : horizon - change->correlation >= horizon - correlation)
            break;
    }
    pthread_mutex_unlock(&gate.lock);
    return before % 2 == 0;
}

bool gate_admits(uint32_t correlation)
{
    return was_open(correlation, 0);
}

bool gate_was_open_at(int64_t time)
{
    return was_open(0, time);
}
