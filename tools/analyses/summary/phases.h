/* Accounts for the whole time of a process: before, in and after steady state. */
#ifndef WARPTRACE_ANALYSES_SUMMARY_PHASES_H
#define WARPTRACE_ANALYSES_SUMMARY_PHASES_H

#include "tools/analyses/analysis.h"

enum phase_kind {
    PHASE_START_UP,
    PHASE_WARM_UP,
    PHASE_STEADY,
    PHASE_VERIFICATION, /* from steady state until the program begins to free its memory */
    PHASE_SHUTDOWN,
    PHASE_UNRECORDED, /* around the windows of a partial recording */
    PHASE_COUNT
};

struct phase {
    int64_t ns;
    /* Its largest part. Steady state has none, because the critical path covers that. */
    int64_t part_ns;
    const char *words;       /* interned, or NULL */
    const struct site *site; /* or NULL */
};

struct phases {
    struct phase of[PHASE_COUNT];
    int64_t unavoidable_ns; /* starting CUDA and MPI, and the shutdown */
    bool has_exited;
    bool is_whole;  /* it has exited, and was recorded from start to end */
    int64_t gpu_ns; /* in which a GPU worked outside steady state */
};

struct phases phases_of(const struct timeline *timeline);

/* Adds the table and its line, and puts a short steady state in proportion. */
void phases_add(const struct phases *phases, struct analysis_results *results);

#endif
