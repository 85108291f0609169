/* What the files of the CUDA back end share. */
#ifndef FDTD_BACKENDS_CUDA_H
#define FDTD_BACKENDS_CUDA_H

#include "fdtd-app/backends/backend.h"
#include "fdtd-app/backends/real.h"

#define WARP_LANES 32
#define CHECK(call) cuda_check(call, #call)

struct gpu {
    const struct stage *stage;
    cudaStream_t streams[2]; /* by queue */
    int multiprocessors;
};

extern struct gpu gpu;

void cuda_check(cudaError_t error, const char *call);

static inline unsigned blocks_for(int64_t items, unsigned per_block)
{
    return (unsigned)((items + per_block - 1) / per_block);
}

void IN_PRECISION(launch_plain)(const sweep *s, field field, planes planes, queue queue);
bool IN_PRECISION(launch_bricks)(const sweep *s, planes planes);
void IN_PRECISION(launch_seams)(const sweep *s, planes planes);

#endif
