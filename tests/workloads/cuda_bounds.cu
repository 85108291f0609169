/* Kernels that leave their arrays: see faults.h. */
#include "tests/workloads/faults.h"

#define COUNT 1000
#define BLOCKS 100000

__global__ void fill(float *values, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = 1; // overrun: access
}

__global__ void difference(float *to, const float *from, int first)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= first && i < COUNT)
        to[i] = from[i] - from[i - 1]; // underrun: access
}

__global__ void scatter(float *values, long far)
{
    long i = threadIdx.x + (blockIdx.x == 54321 && threadIdx.x == 7 ? far : 0);
    values[i] = 2; // wild: access
}

__global__ void count_up(int *counts)
{
    atomicAdd(&counts[threadIdx.x], 1); // stale: access
}

static float *first, *second;

static void overrun(void)
{
    fill<<<4, 256>>>(second, faulty ? 1024 : COUNT); // overrun: launch
    OK(cudaGetLastError());
}

static void underrun(void)
{
    difference<<<4, 256>>>(first, second, faulty ? 0 : 1);
}

static void wild(void)
{
    scatter<<<BLOCKS, 32>>>(second, faulty ? 1L << 34 : 0); // wild: launch
    fill<<<1, 32>>>(second, COUNT);
    cudaGetLastError();
}

static void stale(void)
{
    int *counts;
    OK(cudaMalloc(&counts, 32 * sizeof *counts)); // stale: allocation
    if (faulty)
        OK(cudaFree(counts));
    count_up<<<1, 32>>>(counts);
    if (!faulty)
        OK(cudaFree(counts));
}

/* The pool hands out one address again and again, each time for a larger array. */
static void pooled(void)
{
    for (int count = COUNT; count <= 3 * COUNT; count += COUNT) {
        float *values;
        OK(cudaMallocAsync(&values, count * sizeof *values, NULL));
        fill<<<(count + 255) / 256, 256>>>(values, count);
        OK(cudaFreeAsync(values, NULL));
        if (faulty && count == 3 * COUNT)
            count_up<<<1, 32>>>(reinterpret_cast<int *>(values));
    }
}

__global__ void scatter_later(float *values, long far)
{
    for (int i = 0; i < 100; i++)
        __nanosleep(1000000);
    values[far] = 3; // late: access
}

/* The fault comes long after the launch, and the program gives up at once. */
static void late(void)
{
    cudaError_t result;
    scatter_later<<<1, 1>>>(second, faulty ? 1L << 34 : 0);
    while ((result = cudaStreamQuery(NULL)) == cudaErrorNotReady)
        continue;
    if (result != cudaSuccess)
        abort();
}

static void replayed(void)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    difference<<<4, 256, 0, stream>>>(first, second, 1);
    fill<<<4, 256, 0, stream>>>(second, faulty ? COUNT + 1 : COUNT);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&ready, graph));
    OK(cudaGraphLaunch(ready, stream));
}

__device__ float variable[32];
__managed__ float managed_variable[32];
__constant__ float constants[32];

struct parameters {
    float *arrays[8];
    float weights[32];
};

__noinline__ __device__ float read_anywhere(const float *values)
{
    return values[threadIdx.x];
}

__global__ void use_everything(const __grid_constant__ parameters given, float angle)
{
    __shared__ float tile[32];
    float own[32];
    float *heap = static_cast<float *>(malloc(sizeof own));
    for (int i = 0; i < 32; i++)
        own[i] = heap[i] = tile[i] = sinf(angle * i) + (float)cos((double)angle * i);
    const float *places[] = {variable, managed_variable, constants, given.weights, tile, own, heap};
    float sum = "a text in the module, long enough"[threadIdx.x];
    for (const float *place : places)
        sum += read_anywhere(place);
    for (float *array : given.arrays)
        if (array)
            array[threadIdx.x] = sum;
    free(heap);
    if (threadIdx.x == 0)
        printf("%s\n", "done");
}

/* Both twins are correct. */
static void unusual(void)
{
    alignas(4096) static float registered[1024];
    parameters given = {};
    size_t pitch;
    float **arrays = given.arrays;
    OK(cudaMalloc(&arrays[0], 64 << 20));
    OK(cudaFree(arrays[0]));
    OK(cudaMallocManaged(&arrays[0], 128));
    OK(cudaMallocHost(&arrays[1], 128));
    OK(cudaMallocAsync(&arrays[2], 128, NULL));
    OK(cudaMallocAsync(&arrays[3], 128, NULL));
    OK(cudaMallocPitch(&arrays[4], &pitch, 128, 2));
    OK(cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped));
    OK(cudaHostGetDevicePointer(&arrays[5], registered, 0));
    use_everything<<<1, 32>>>(given, 1e9F);
    OK(cudaFreeAsync(arrays[2], NULL));
    OK(cudaFreeAsync(arrays[3], NULL));
    OK(cudaFree(arrays[0]));
    OK(cudaFree(arrays[4]));
}

int main(int argc, char **argv)
{
    static const choice programs[] = {CHOICE(overrun),  CHOICE(underrun), CHOICE(wild),
                                      CHOICE(stale),    CHOICE(pooled),   CHOICE(late),
                                      CHOICE(replayed), CHOICE(unusual),  {}};
    OK(cudaMalloc(&first, COUNT * sizeof *first));
    OK(cudaMalloc(&second, COUNT * sizeof *second)); // overrun: allocation
    run_twin(programs, argc, argv);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    cudaFree(first);
    cudaFree(second);
    return 0;
}
