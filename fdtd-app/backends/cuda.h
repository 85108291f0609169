/* What the files of the CUDA back end share. */
#ifndef FDTD_BACKENDS_CUDA_H
#define FDTD_BACKENDS_CUDA_H

#include "fdtd-app/backends/backend.h"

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

/* The updates of the stages before `tuned`, with one cell for each thread. */
void update_plain_fp32(const sweep *s, field field, planes planes, queue queue);
void update_plain_fp64(const sweep *s, field field, planes planes, queue queue);

#endif
