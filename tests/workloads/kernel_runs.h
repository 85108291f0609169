/* What the programs of kernels with known memory behaviour share.
 *
 * A comment `slow: PATTERN, FIXED` marks the line to blame and names the kernel's fixed twin. One
 * that says `crowded: LIMITER, FIXED` marks a kernel of low occupancy. All other kernels are clean.
 * A program's argument is how often to launch each. */
#ifndef TESTS_WORKLOADS_KERNEL_RUNS_H
#define TESTS_WORKLOADS_KERNEL_RUNS_H

#include "tests/workloads/expect.h"

#define KERNEL extern "C" __global__ void
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define Z (blockIdx.z * blockDim.z + threadIdx.z)

static int launches = 5;

/* Also prints how many blocks the runtime says that a multiprocessor holds. */
template <typename Kernel, typename... Arguments>
static void run(const char *name, Kernel kernel, dim3 threads, dim3 block, int shared,
                Arguments... arguments)
{
    dim3 grid(threads.x / block.x, threads.y / block.y, threads.z / block.z);
    int resident;
    OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, block.x * block.y * block.z,
                                                     shared));
    printf("resident %s %d\n", name, resident);
    for (int i = 0; i < launches; i++)
        kernel<<<grid, block, shared>>>(arguments...);
    OK(cudaGetLastError());
}

#define RUN(kernel, threads, block, ...) \
    run(#kernel, kernel, threads, block, 0, out, in, ##__VA_ARGS__)

#endif
