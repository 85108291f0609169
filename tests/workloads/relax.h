/* The kernel and the array that the CUDA pairs work on. */
#ifndef TESTS_WORKLOADS_RELAX_H
#define TESTS_WORKLOADS_RELAX_H

#include "tests/workloads/pairs.h"

static const int N = 1 << 24, THREADS = 256, BLOCKS = N / THREADS, ROUNDS = 40;
static const size_t BYTES = N * sizeof(float);

/* On an H100, the whole array takes 50 microseconds, or one for each sweep if that is more. */
static __global__ void relax(float *data, int sweeps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = data[i];
    for (int sweep = 0; sweep < sweeps; sweep++)
        value = 0.5F * value + 1;
    data[i] = value;
}

static float *device, *pinned;

static void allocate_arrays()
{
    OK(cudaMalloc(&device, BYTES));
    OK(cudaMemset(device, 0, BYTES));
    OK(cudaMallocHost(&pinned, BYTES));
    memset(pinned, 0, BYTES);
}

#endif
