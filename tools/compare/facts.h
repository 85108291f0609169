/* What `diff` and `check` measure in a run, summed over the ranks that the filter shows. */
#ifndef WARPTRACE_COMPARE_FACTS_H
#define WARPTRACE_COMPARE_FACTS_H

#include "tools/analyses/analysis.h"
#include "tools/compare/series.h"

/* A kernel, keyed by its name, or the copies of one call path, keyed by that and the direction. */
struct item {
    struct group_key key;
    const char *name, *short_name; /* of copies: the direction */
    const struct site *site;       /* of a kernel: its first launch */
    struct series ns;
    int64_t bytes, pageable_copies;
    bool is_measured;            /* by the memory pass */
    double sectors[2], ideal[2]; /* of global and of shared memory */
    int64_t own_count, own_seen; /* in the process in hand */
    double own_ns;
};

struct facts {
    struct groups kernels, copies; /* struct item */
    struct pool steps;             /* of the main loop: only their spread means something */
    struct pool kernel_ns, copy_ns;
    int64_t launches;                   /* a graph's counts once */
    int64_t link_bytes, migrated_bytes; /* to or from a GPU; the second is part of the first */
    int64_t gpus, gpu_ns, idle_ns;      /* in steady state */
    int64_t overhead_ns;                /* ours, which is part of that idle time */
    int64_t mpi_ns, ranks;              /* likewise; the ranks that call MPI */
    const char *device;                 /* the name of one, or NULL */
    bool has_cuda_calls, has_hashes, lacks_migrations;
    const char *flaws[2]; /* by enum pass: why its record is not whole, or NULL; interned */
};

void facts_init(struct facts *facts);
void facts_clear(struct facts *facts);

/* The analysis that fills these facts. */
struct analysis_instance facts_analysis(struct facts *facts);

#endif
