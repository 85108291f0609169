/* Splits the idle time of each device in steady state among its causes. */
#ifndef WARPTRACE_TIMELINE_IDLE_H
#define WARPTRACE_TIMELINE_IDLE_H

#include "tools/timeline/timeline.h"

enum idle_cause {
    IDLE_HOST_WORK,
    IDLE_LAUNCH,
    IDLE_ALLOCATION,
    IDLE_SYNC,
    IDLE_MPI,
    IDLE_COPY,
    IDLE_PAGING,
    IDLE_LOADING,
    IDLE_OTHER_CALL,
    IDLE_STREAM,
    IDLE_DEFAULT_STREAM,
    IDLE_QUEUED,
    IDLE_OTHER_PROCESS,
    IDLE_OVERHEAD,
    IDLE_FINISHED,
    IDLE_UNKNOWN,
    IDLE_HOST_FUNCTION, /* the slice has that function, and its call is the launch */
    IDLE_UNSEEN_WORK,
    IDLE_CAUSE_COUNT
};

struct idle_slice {
    enum idle_cause cause;
    int device;
    int64_t ns;
    int64_t overhead_ns;     /* by which recording has lengthened it; that has a slice of its own */
    const struct call *call; /* the call to blame, or NULL; for host work, the call after it */
    const struct call *last; /* the last of a series of waits that could be removed, or NULL */
    int64_t gap_start, gap_end;       /* of the whole gap, on the process's clock */
    const struct work *next;          /* the work that ends the gap; NULL after the last work */
    const struct work *host_function; /* or NULL */
};

/* True for a cause of a gap in the process's own work, during which the GPU is not idle. */
static inline bool idle_cause_is_busy(enum idle_cause cause)
{
    return cause == IDLE_OTHER_PROCESS || cause == IDLE_UNSEEN_WORK;
}

const char *idle_cause_name(enum idle_cause cause);

/* Calls `take` for each slice. The slices add up to the idle time, and none is empty. They come
 * device by device and gap by gap in order of time, but in no order within a gap. */
void idle_explain(const struct timeline *timeline,
                  void (*take)(void *state, const struct idle_slice *slice), void *state);

#endif
