/* Every id that a finding can have. */
#ifndef WARPTRACE_RESULTS_FINDINGS_H
#define WARPTRACE_RESULTS_FINDINGS_H

#include <stddef.h>

/* What a trace must hold, for the absence of a finding to prove something. */
enum need {
    NEEDS_TIMELINE = 1 << 0,
    NEEDS_CUDA_CALLS = 1 << 1,
    NEEDS_KERNELS = 1 << 2,     /* in the timeline */
    NEEDS_MEMORY_PASS = 1 << 3, /* of every kernel */
    NEEDS_MPI = 1 << 4,
    NEEDS_TWO_RANKS = 1 << 5,
    NEEDS_MIGRATIONS = 1 << 6 /* of managed memory, if there were any */
};

struct finding_kind {
    const char *id;
    const char *subject; /* memory, gaps, transfers, mpi or debugging */
    unsigned needs;      /* enum need */
    const char *meaning; /* in a few words */
};

extern const struct finding_kind finding_kinds[];
extern const size_t finding_kind_count;

/* NULL if there is no such id. */
const struct finding_kind *finding_kind_of(const char *id);

#endif
