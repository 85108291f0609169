/* Compares how long the ranks spend in each *region* of the program, phase by phase.
 *
 * The remedy gives each rank the mean of a region's time in each phase. So it also covers an
 * imbalance that moves from rank to rank. */
#ifndef WARPTRACE_ANALYSES_MPI_LOADS_H
#define WARPTRACE_ANALYSES_MPI_LOADS_H

#include "tools/graph/shards.h"

#define NO_REGION (-1)

struct surplus {     /* of a rank over the mean */
    double net_ns;   /* in all phases */
    double heavy_ns; /* in the phases in which it is among the busiest */
};

struct region_load {
    uint32_t activity; /* one of the region's; if it has a `from`, the region is that host code */

    /* The results. Only the few regions with the most excess get the last two. */
    double excess_ns, mean_ns; /* the first is that of the busiest ranks over the mean */
    struct surplus *surpluses; /* for each process that has a rank; the caller frees them */
    struct remedy remedy;
};

struct loads {
    GArray *regions;   /* struct region_load */
    GArray *region_of; /* by activity: an int index into `regions`, or NO_REGION */
    double excess_min_ns;
};

/* Its state is a struct loads. */
shard_job loads_job;

#endif
