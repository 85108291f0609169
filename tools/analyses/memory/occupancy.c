#include "tools/analyses/memory/occupancy.h"

#include <math.h>

/* How the hardware hands out its resources, from compute capability 7 on. */
#define REGISTER_FILES 4
#define REGISTER_UNIT 256
#define SHARED_UNIT 128
#define SHARED_RESERVED 1024 /* per block, from 8 on */

static double round_up(double amount, double unit)
{
    return ceil(amount / unit) * unit;
}

struct occupancy occupancy_of(const struct shape *shape, const struct device *device)
{
    const struct multiprocessor *each = &device->multiprocessor;
    if (device->multiprocessors <= 0 || each->threads <= 0)
        return (struct occupancy){0};
    double threads = shape_block_threads(shape);
    double warps = ceil(threads / WARP_LANES);
    double per_warp = round_up((double)MAX(shape->registers, 1) * WARP_LANES, REGISTER_UNIT);
    double shared = round_up(
        (double)shape->shared_bytes + (device->major >= 8 ? SHARED_RESERVED : 0), SHARED_UNIT);
    const double limits[LIMITER_COUNT] = {
        [LIMITER_NONE] = floor(each->threads / WARP_LANES / warps),
        [LIMITER_REGISTERS] =
            floor(floor(each->registers / REGISTER_FILES / per_warp) * REGISTER_FILES / warps),
        [LIMITER_SHARED_MEMORY] = shared > 0 ? floor(each->shared_bytes / shared) : INFINITY,
        [LIMITER_BLOCK_SIZE] = each->blocks,
        [LIMITER_GRID_SIZE] = shape_blocks(shape) / device->multiprocessors};
    struct occupancy occupancy = {0};
    for (enum limiter limiter = 0; limiter < LIMITER_COUNT; limiter++) {
        if (limiter == LIMITER_GRID_SIZE)
            occupancy.blocks = MAX(limits[occupancy.limiter], 0);
        if (limits[limiter] < limits[occupancy.limiter])
            occupancy.limiter = limiter;
    }
    occupancy.warps = limits[occupancy.limiter] * warps;
    occupancy.share = limits[occupancy.limiter] * threads / each->threads;
    return occupancy;
}
