/* Estimates how much of one launch's time its waste and its low occupancy cost.
 *
 * The launch cannot be faster than a floor that its needed bytes and its number of blocks set. What
 * it took beyond that is the saving, as far as the waste could have cost that much. */
#ifndef WARPTRACE_ANALYSES_MEMORY_MODEL_H
#define WARPTRACE_ANALYSES_MEMORY_MODEL_H

#include "tools/analyses/memory/instruction.h"
#include "tools/analyses/memory/occupancy.h"

/* What one measured launch asked of memory. */
struct demand {
    double threads;
    double needed_bytes;       /* of global memory, each once */
    double load_requests;      /* of global memory */
    struct traffic traffic[3]; /* by space */
    double waste[2];           /* by space: the sum of model_waste over its faults */
    bool idles_lanes;          /* so the fixed kernel would have fewer threads */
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

struct estimate {
    double scale;        /* of the demand, for this launch */
    double saving_ns[2]; /* by space */
    double crowding_ns;  /* what full occupancy would save */
    struct occupancy occupancy;
    enum bound bound;
};

/* `demand` is NULL for a kernel that was not measured. One that has company on the GPU need not
 * fill it. */
struct estimate model_launch(const struct demand *demand, const struct shape *shape,
                             const struct device *device, double ns, bool has_company);

#endif
