/* Puts the processes of a run on one clock, that of its first rank.
 *
 * Processes that read the same monotonic clock need nothing. Other clocks start from where their
 * hosts' wall clocks put them, and are then fitted to the messages and collectives between them. */
#ifndef WARPTRACE_TRACE_CLOCKS_H
#define WARPTRACE_TRACE_CLOCKS_H

#include <math.h>

#include "tools/trace/distributed/workers.h"

/* Sets the clock of each process, and the run's `start`, `end` and `early_ns`. */
bool clocks_align(struct run *run, GError **error);

/* For workers_join. */
extern const struct worker_task clocks_task;

/* Converts a time of a process to the run's clock. */
static inline int64_t clock_time(const struct clock *clock, int64_t time)
{
    int64_t drifted =
        clock->drift != 0 ? llround(clock->drift * (double)(time - clock->origin)) : 0;
    return time + clock->offset + drifted;
}

#endif
