/* Access patterns whose sector counts can be worked out by hand, for the memory pass. The grids
 * are small enough to be measured whole. */
#include "tests/workloads/expect.h"

static const int BLOCKS = 8, THREADS = 128, WARPS = BLOCKS * THREADS / 32;

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

static const int gather_line = __LINE__ + 3;
template <typename T, int stride, int shift> __global__ void gather(T *out, const T *in)
{
    out[INDEX] = in[INDEX * stride + shift];
}

static const int half_warp_line = __LINE__ + 4;
__global__ void half_warp(float *out)
{
    if (threadIdx.x % 32 < 16)
        out[INDEX] = 1;
}

/* The instruction is in a CUDA header, but the line must be this one. */
static const int count_line = __LINE__ + 3;
__global__ void count(int *bins)
{
    atomicAdd(&bins[INDEX * 8], 1);
}

static const int column_line = __LINE__ + 4;
template <int pitch> __global__ void column(float *out)
{
    __shared__ volatile float tile[32 * pitch + 4];
    tile[threadIdx.x % 32 * pitch + threadIdx.x / 32] = 1;
    __syncthreads();
    out[INDEX] = tile[0];
}

static void expect(const char *kernel, const char *space, const char *op, int line, int sectors,
                   int ideal)
{
    EXPECT("%d|%d|%d|%d|1",
           "SELECT line, requests, sectors, ideal_sectors, file LIKE '%%/cuda_accesses.cu' "
           "FROM accesses WHERE instr(kernel, '%s') AND space = '%s' AND op = '%s'",
           line, WARPS, WARPS * sectors, WARPS * ideal, kernel, space, op);
}

int main()
{
    float *in, *out;
    OK(cudaMalloc(&in, 1 << 20));
    OK(cudaMalloc(&out, 1 << 20));
    OK(cudaMemset(in, 0, 1 << 20));
    gather<float, 1, 0><<<BLOCKS, THREADS>>>(out, in);
    gather<float, 2, 0><<<BLOCKS, THREADS>>>(out, in);
    gather<float, 32, 0><<<BLOCKS, THREADS>>>(out, in);
    gather<float, 1, 1><<<BLOCKS, THREADS>>>(out, in);
    gather<float, 0, 0><<<BLOCKS, THREADS>>>(out, in);
    gather<char, 1, 0><<<BLOCKS, THREADS>>>((char *)out, (char *)in);
    gather<float4, 1, 0><<<BLOCKS, THREADS>>>((float4 *)out, (float4 *)in);
    half_warp<<<BLOCKS, THREADS>>>(out);
    column<32><<<BLOCKS, THREADS>>>(out);
    column<33><<<BLOCKS, THREADS>>>(out);
    for (int i = 0; i < 7; i++) /* only the first is measured, and all must count */
        count<<<BLOCKS, THREADS>>>((int *)in);
    int bin;
    OK(cudaMemcpy(&bin, in + 8, sizeof bin, cudaMemcpyDeviceToHost));
    REQUIRE(bin == 7);

    expect("<float, 1, 0>", "global", "load", gather_line, 4, 4);
    expect("<float, 2, 0>", "global", "load", gather_line, 8, 4);
    expect("<float, 32, 0>", "global", "load", gather_line, 32, 4);
    expect("<float, 32, 0>", "global", "store", gather_line, 4, 4);
    expect("<float, 1, 1>", "global", "load", gather_line, 5, 4);
    expect("<float, 0, 0>", "global", "load", gather_line, 1, 1);
    expect("<char, 1, 0>", "global", "load", gather_line, 1, 1);
    expect("<float4, 1, 0>", "global", "load", gather_line, 16, 16);
    expect("half_warp", "global", "store", half_warp_line, 2, 2);
    expect("count", "global", "atomic", count_line, 32, 4);
    expect("column<32>", "shared", "store", column_line, 32, 1);
    expect("column<33>", "shared", "store", column_line, 1, 1);
    expect("column<32>", "shared", "load", column_line + 2, 1, 1);
    EXPECT("11|1|0", "SELECT count(*), min(blocks = sampled_blocks), (SELECT count(*) FROM notes) "
                     "FROM measured_launches");
    return 0;
}
