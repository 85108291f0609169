/* The CUDA back end. Updates run on one stream and copies on another, tied together by events. */
#include <stdio.h>
#include <stdlib.h>

#include "fdtd-app/backend.h"
#include "fdtd-app/job.h"

#define CHECK(call) check(call, #call)

static struct {
    const struct stage *stage;
    float *arena;
    cudaStream_t compute, copies;
    cudaEvent_t updated, uploaded;
} gpu;

static void check(cudaError_t error, const char *call)
{
    if (error != cudaSuccess)
        job_fail("%s failed: %s", call, cudaGetErrorString(error));
}

/* A warp is 32 threads along x. It reads whole sectors only if x walks i, the fastest index. */
template <bool is_electric, bool coalesced>
__device__ __forceinline__ void update_thread(const half_step &step)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    int i = coalesced ? x : blockIdx.z;
    int k = step.k_begin + (coalesced ? blockIdx.z : x);
    if (i < step.n && j < step.n && k < step.k_end)
        update_cell(&step, is_electric, i, j, k);
}

template <bool coalesced> __global__ void update_h(const half_step step)
{
    update_thread<false, coalesced>(step);
}

template <bool coalesced> __global__ void update_e(const half_step step)
{
    update_thread<true, coalesced>(step);
}

template <bool coalesced> static void launch(const half_step *step)
{
    unsigned planes = step->k_end - step->k_begin;
    unsigned along_x = coalesced ? step->n : planes;
    dim3 block(64, 4);
    dim3 grid((along_x + block.x - 1) / block.x, (step->n + block.y - 1) / block.y,
              coalesced ? planes : step->n);
    if (step->is_electric)
        update_e<coalesced><<<grid, block, 0, gpu.compute>>>(*step);
    else
        update_h<coalesced><<<grid, block, 0, gpu.compute>>>(*step);
    CHECK(cudaGetLastError());
}

static void update(const half_step *step)
{
    if (gpu.stage->coalesced)
        launch<true>(step);
    else
        launch<false>(step);
    if (!gpu.stage->queued)
        CHECK(cudaDeviceSynchronize());
}

static void download(const window *windows, int count)
{
    if (gpu.stage->queued) {
        CHECK(cudaEventRecord(gpu.updated, gpu.compute));
        CHECK(cudaStreamWaitEvent(gpu.copies, gpu.updated));
    }
    for (const window *w = windows; w < windows + count; w++) {
        const float *device = gpu.arena + w->offset;
        size_t bytes = w->count * sizeof(float);
        if (gpu.stage->queued)
            CHECK(cudaMemcpyAsync(w->host, device, bytes, cudaMemcpyDeviceToHost, gpu.copies));
        else
            CHECK(cudaMemcpy(w->host, device, bytes, cudaMemcpyDeviceToHost));
    }
}

static void upload(const window *windows, int count)
{
    for (const window *w = windows; w < windows + count; w++) {
        float *device = gpu.arena + w->offset;
        size_t bytes = w->count * sizeof(float);
        if (gpu.stage->queued)
            CHECK(cudaMemcpyAsync(device, w->host, bytes, cudaMemcpyHostToDevice, gpu.copies));
        else
            CHECK(cudaMemcpy(device, w->host, bytes, cudaMemcpyHostToDevice));
    }
    if (gpu.stage->queued) {
        CHECK(cudaEventRecord(gpu.uploaded, gpu.copies));
        CHECK(cudaStreamWaitEvent(gpu.compute, gpu.uploaded));
    }
}

static void wait_for_copies(void)
{
    if (gpu.stage->queued)
        CHECK(cudaStreamSynchronize(gpu.copies));
}

static void wait_for_all(void)
{
    CHECK(cudaDeviceSynchronize());
}

static void open_window(window *window)
{
    if (gpu.stage->pinned)
        CHECK(cudaMallocHost(&window->host, window->count * sizeof(float)));
    else
        window->host = job_allocate(window->count);
}

static void close_window(window *window)
{
    if (gpu.stage->pinned)
        CHECK(cudaFreeHost(window->host));
    else
        free(window->host);
    window->host = NULL;
}

static float *open_cuda(size_t floats, int local_rank, const stage *stage, char *device_name)
{
    int devices = 0;
    cudaError_t error = cudaGetDeviceCount(&devices);
    if (error != cudaSuccess || devices == 0)
        job_fail("no usable GPU (%s); on this machine use --backend cpu or openacc",
                 cudaGetErrorString(error));
    cudaDeviceProp properties;
    CHECK(cudaSetDevice(local_rank % devices));
    CHECK(cudaGetDeviceProperties(&properties, local_rank % devices));
    snprintf(device_name, DEVICE_NAME_MAX, "%s", properties.name);

    gpu.stage = stage;
    if (cudaMalloc(&gpu.arena, floats * sizeof(float)) != cudaSuccess)
        job_fail("the GPU has no %.1f GB free; lower --size or use more GPUs", floats * 4e-9);
    CHECK(cudaMemset(gpu.arena, 0, floats * sizeof(float)));
    CHECK(cudaStreamCreate(&gpu.compute));
    CHECK(cudaStreamCreate(&gpu.copies));
    CHECK(cudaEventCreateWithFlags(&gpu.updated, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&gpu.uploaded, cudaEventDisableTiming));
    return gpu.arena;
}

static void close_cuda(void)
{
    CHECK(cudaEventDestroy(gpu.uploaded));
    CHECK(cudaEventDestroy(gpu.updated));
    CHECK(cudaStreamDestroy(gpu.copies));
    CHECK(cudaStreamDestroy(gpu.compute));
    CHECK(cudaFree(gpu.arena));
}

const backend cuda_backend = {
    "cuda", open_cuda, close_cuda, open_window,     close_window,
    update, download,  upload,     wait_for_copies, wait_for_all,
};

void cuda_pin(void *memory, size_t bytes)
{
    cudaHostRegister(memory, bytes, cudaHostRegisterPortable);
}

void cuda_unpin(void *memory)
{
    cudaHostUnregister(memory);
}
