/* The data for the timeline of `gaps`: for each GPU, how busy it was over time, and why not. */
#ifndef WARPTRACE_RESULTS_GAP_CHART_H
#define WARPTRACE_RESULTS_GAP_CHART_H

#include "tools/timeline/idle.h"

#define CHART_BINS 1024 /* equal parts of the time of one GPU */

enum chart_state {
    CHART_BUSY,
    CHART_HOST,
    CHART_LAUNCH,
    CHART_ALLOCATION,
    CHART_SYNC,
    CHART_MPI,
    CHART_COPY,
    CHART_PROCESS,
    CHART_UNKNOWN,
    CHART_OTHER,
    CHART_COUNT
};

/* The cause that each idle state stands for. CHART_OTHER has all remaining causes. */
static const enum idle_cause chart_causes[CHART_COUNT] = {[CHART_HOST] = IDLE_HOST_WORK,
                                                          [CHART_LAUNCH] = IDLE_LAUNCH,
                                                          [CHART_ALLOCATION] = IDLE_ALLOCATION,
                                                          [CHART_SYNC] = IDLE_SYNC,
                                                          [CHART_MPI] = IDLE_MPI,
                                                          [CHART_COPY] = IDLE_COPY,
                                                          [CHART_PROCESS] = IDLE_OTHER_PROCESS,
                                                          [CHART_UNKNOWN] = IDLE_UNKNOWN};

struct chart_row {
    const struct process *process;
    int device;
    int64_t first, last; /* on the process's clock */
    double start, end;   /* the same, since the run began */
    double idle_ns;
    float ns[CHART_BINS][CHART_COUNT];
};

struct gap_chart {
    GPtrArray *rows; /* struct chart_row, owned; of the most idle GPUs if there are many */
    guint gpus;      /* in the whole run */
};

#endif
