/* The data for the timeline of `gaps`: for each GPU, how busy it was over time, and why not. */
#ifndef WARPTRACE_RESULTS_GAP_CHART_H
#define WARPTRACE_RESULTS_GAP_CHART_H

#include "tools/timeline/idle.h"

#define STRIP_BINS 1024 /* equal parts of the time of one GPU */

enum strip_state {
    STRIP_BUSY,
    STRIP_HOST,
    STRIP_LAUNCH,
    STRIP_ALLOCATION,
    STRIP_SYNC,
    STRIP_MPI,
    STRIP_COPY,
    STRIP_PROCESS,
    STRIP_UNKNOWN,
    STRIP_OTHER,
    STRIP_COUNT
};

/* The cause that each idle state stands for. STRIP_OTHER has all remaining causes. */
static const enum idle_cause strip_causes[STRIP_COUNT] = {[STRIP_HOST] = IDLE_HOST_WORK,
                                                          [STRIP_LAUNCH] = IDLE_LAUNCH,
                                                          [STRIP_ALLOCATION] = IDLE_ALLOCATION,
                                                          [STRIP_SYNC] = IDLE_SYNC,
                                                          [STRIP_MPI] = IDLE_MPI,
                                                          [STRIP_COPY] = IDLE_COPY,
                                                          [STRIP_PROCESS] = IDLE_OTHER_PROCESS,
                                                          [STRIP_UNKNOWN] = IDLE_UNKNOWN};

struct strip {
    const struct process *process;
    int device;
    int64_t first, last; /* on the process's clock */
    double start, end;   /* the same, since the run began */
    double idle_ns;
    float ns[STRIP_BINS][STRIP_COUNT];
};

struct strip_chart {
    GPtrArray *strips; /* struct strip, owned; of the most idle GPUs if there are many */
    guint gpus;        /* in the whole run */
};

#endif
