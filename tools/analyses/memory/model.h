/* Estimates how much of one launch's time its wasted traffic and its low occupancy cost.
 *
 * A launch cannot be faster than a floor, which follows from the bytes that it needs and from its
 * number of blocks. The time above that floor is the saving, as far as the waste can explain it. */
#ifndef WARPTRACE_ANALYSES_MEMORY_MODEL_H
#define WARPTRACE_ANALYSES_MEMORY_MODEL_H

#include "tools/analyses/memory/instruction.h"
#include "tools/timeline/timeline.h"

enum limiter { /* of the occupancy */
    LIMITER_NONE,
    LIMITER_REGISTERS,
    LIMITER_SHARED_MEMORY,
    LIMITER_BLOCK_SIZE,
    LIMITER_GRID_SIZE,
    LIMITER_COUNT
};

struct occupancy {
    double blocks; /* that fit on one multiprocessor; 0 if the device is unknown */
    double warps;  /* per multiprocessor, if the grid has enough */
    double share;  /* of the GPU's thread slots that hold a thread */
    enum limiter limiter;
};

/* What one measured launch asked of memory. */
struct demand {
    double threads;
    double needed_bytes;       /* of global memory; each byte counts once */
    double load_requests;      /* of global memory */
    struct traffic traffic[3]; /* by space */
    double waste[2];           /* by space: the sum of model_waste */
    bool idles_lanes;          /* so the corrected kernel would have fewer threads */
};

/* The most that an instruction's excess can cost, in streamed sectors or in wavefronts. */
double model_waste(const struct instruction *instruction, const struct demand *demand);

enum bound {
    BOUND_UNEXPLAINED,
    BOUND_TOO_SHORT,
    BOUND_BANDWIDTH,
    BOUND_LATENCY,
    BOUND_ON_CHIP,
    BOUND_LOCAL_MEMORY,
    BOUND_WASTE,
    BOUND_CONFLICTS,
    BOUND_OCCUPANCY,
    BOUND_COUNT
};

struct launch_estimate {
    double scale;        /* this launch's size, over that of the measured one */
    double saving_ns[2]; /* by space */
    double occupancy_ns; /* what full occupancy would save */
    struct occupancy occupancy;
    enum bound bound;
};

/* `demand` is NULL for a kernel that was not measured. A launch that `may_underfill` is never
 * blamed for its occupancy. */
struct launch_estimate model_launch(const struct demand *demand, const struct shape *shape,
                                    const struct device *device, double ns, bool may_underfill);

#endif
