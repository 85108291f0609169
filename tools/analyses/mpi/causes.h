/* Finds what took most of each wait in MPI, on the critical path to the late call. That path may
 * lead to a third rank. */
#ifndef WARPTRACE_ANALYSES_MPI_CAUSES_H
#define WARPTRACE_ANALYSES_MPI_CAUSES_H

#include "tools/graph/critical_path.h"
#include "tools/graph/waits.h"

struct explained_wait {    /* in steady state */
    uint32_t waiter, late; /* as in struct wait */
    uint32_t call;         /* the activity that waits */
    enum wait_kind kind;
    int64_t ns;
    struct link cause; /* its `ns` covers all links of the same activity */
};

struct wait_reader {
    void (*take)(void *state, const struct explained_wait *wait);
    void *state;
};

/* Its state is a struct wait_reader, which gets the waits slab by slab, in the order of their
 * nodes. */
shard_job wait_causes_job;

#endif
