/* How full a launch keeps the GPU, and what stops it from being fuller. */
#ifndef WARPTRACE_ANALYSES_MEMORY_OCCUPANCY_H
#define WARPTRACE_ANALYSES_MEMORY_OCCUPANCY_H

#include "tools/timeline/timeline.h"

enum limiter {
    LIMITER_NONE,
    LIMITER_REGISTERS,
    LIMITER_SHARED_MEMORY,
    LIMITER_BLOCK_SIZE,
    LIMITER_GRID_SIZE,
    LIMITER_COUNT
};

struct occupancy {
    double blocks; /* that fit on one multiprocessor; 0 if the device is unknown */
    double warps;  /* per multiprocessor, as far as the grid has them */
    double share;  /* of the GPU's thread slots that hold a thread */
    enum limiter limiter;
};

struct occupancy occupancy_of(const struct shape *shape, const struct device *device);

#endif
