/* One of everything that the CUDA probe records. */
#include <nvtx3/nvToolsExtCudaRt.h>
#include <thread>

#include "tests/workloads/expect.h"

static const int N = 1 << 16;
static const int BYTES = N * sizeof(float);

namespace physics
{
template <typename T> __global__ void scale(T *data, T factor)
{
    __shared__ T tile[128];
    extern __shared__ T spare[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = data[i];
    spare[threadIdx.x] = factor;
    __syncthreads();
    data[i] = tile[127 - threadIdx.x] * spare[127 - threadIdx.x];
}
} // namespace physics

__global__ void fill(float *data, float value)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

extern "C" __global__ void f()
{
}

static void kernels_and_copies(float *device)
{
    static float pageable[N];
    float *pinned;
    int fill_line, scale_line, up_line, down_line, pin_line;
    AT(pin_line, OK(cudaMallocHost(&pinned, BYTES)));
    AT(up_line, OK(cudaMemcpy(device, pageable, BYTES, cudaMemcpyHostToDevice)));
    OK(cudaMemset(device, 0, BYTES / 2));
    AT(fill_line, fill<<<N / 256, 256>>>(device, 3));
    for (int i = 0; i < 3; i++) {
        AT(scale_line, physics::scale<float><<<N / 128, 128, 512>>>(device, 2));
    }
    OK(cudaMemcpy(device + N, device, BYTES, cudaMemcpyDeviceToDevice));
    AT(down_line, OK(cudaMemcpy(pinned, device + N, BYTES / 4, cudaMemcpyDeviceToHost)));
    REQUIRE(pinned[5] == 24);
    OK(cudaFreeHost(pinned));

    EXPECT("fill(float*, float)|256|256|%d",
           "SELECT name, grid_x, block_x, line FROM kernels WHERE short_name = 'fill'", fill_line);
    EXPECT("3|void physics::scale<float>(float*, float)|1024|1|%d|kernels_and_copies",
           "SELECT count(*), name, shared_bytes, registers > 0, line, function FROM kernels "
           "WHERE short_name = 'physics::scale<float>'",
           scale_line);
    EXPECT("HtoD|%d|1;DtoD|%d|0;DtoH|%d|0",
           "SELECT direction, bytes, pageable FROM transfers ORDER BY start_ns", BYTES, BYTES,
           BYTES / 4);
    EXPECT("%d;%d", "SELECT line FROM transfers WHERE direction <> 'DtoD' ORDER BY start_ns",
           up_line, down_line);
    EXPECT("%llu", "SELECT destination_address FROM transfers WHERE direction = 'HtoD'",
           (unsigned long long)device);
    EXPECT("%d", "SELECT bytes FROM memsets", BYTES / 2);
    EXPECT("%d|%d", "SELECT bytes, line FROM allocations WHERE kind = 'pinned'", BYTES, pin_line);
    EXPECT("3", "SELECT count(*) FROM cuda_calls WHERE name = 'cudaMemcpy'");
}

static void streams_and_events()
{
    cudaStream_t first, second;
    cudaEvent_t done;
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreate(&second));
    nvtxNameCudaStreamA(first, "producer");
    OK(cudaEventCreate(&done));
    f<<<dim3(2, 3, 4), dim3(5, 6, 7), 0, first>>>();
    OK(cudaEventRecord(done, first));
    OK(cudaStreamWaitEvent(second, done));
    std::thread([&] { f<<<1, 1, 0, second>>>(); }).join();
    OK(cudaEventSynchronize(done));
    OK(cudaStreamSynchronize(second));
    OK(cudaDeviceSynchronize());

    EXPECT("2|3|4|5|6|7|producer|1",
           "SELECT grid_x, grid_y, grid_z, block_x, block_y, block_z, s.name, non_blocking "
           "FROM kernels k JOIN streams s USING (stream) WHERE k.name = 'f' AND grid_x = 2");
    EXPECT("event_record;stream_wait_event;event;stream;device",
           "SELECT kind FROM synchronizations ORDER BY start_ns");
    EXPECT("2|1", "SELECT a.grid_x, b.grid_x FROM synchronizations r "
                  "JOIN synchronizations w ON w.event = r.event AND w.kind = 'stream_wait_event' "
                  "JOIN kernels a ON a.stream = r.stream JOIN kernels b ON b.stream = w.stream "
                  "WHERE r.kind = 'event_record'");
    EXPECT("2", "SELECT count(DISTINCT thread) FROM kernels JOIN cuda_calls USING (call_id)");
}

int main()
{
    float *device, *managed, *too_much;
    int malloc_line, failing_line;
    AT(malloc_line, OK(cudaMalloc(&device, 2 * BYTES)));
    OK(cudaMallocManaged(&managed, 4096));
    kernels_and_copies(device);
    streams_and_events();
    AT(failing_line, REQUIRE(cudaMalloc(&too_much, 1ULL << 50) == cudaErrorMemoryAllocation));
    REQUIRE(cudaGetLastError() == cudaErrorMemoryAllocation);
    OK(cudaFree(managed));
    OK(cudaFree(device));

    cudaDeviceProp properties;
    OK(cudaGetDeviceProperties(&properties, 0));
    EXPECT("%s|%d|%d|1",
           "SELECT name, major, multiprocessors, memory_bandwidth > 1e10 FROM devices",
           properties.name, properties.major, properties.multiProcessorCount);
    EXPECT("%llu|%d|%d", "SELECT address, bytes, line FROM allocations WHERE kind = 'device'",
           (unsigned long long)device, 2 * BYTES, malloc_line);
    EXPECT("4096", "SELECT bytes FROM allocations WHERE kind = 'managed'");
    EXPECT("3", "SELECT count(*) FROM allocations WHERE op = 'free'");
    EXPECT("%d|%d", "SELECT result, line FROM cuda_calls WHERE name = 'cudaMalloc' AND result",
           cudaErrorMemoryAllocation, failing_line);
    EXPECT("0",
           "SELECT count(*) FROM cuda_calls WHERE name GLOB 'cuMem*' OR name GLOB 'cuLaunch*'");
    /* One clock: work starts after its call does, and ends before the last synchronization. */
    EXPECT("6|6", "SELECT count(*), sum(k.start_ns > c.start_ns AND k.end_ns < "
                  "(SELECT max(end_ns) FROM synchronizations)) "
                  "FROM kernels k JOIN cuda_calls c USING (call_id)");
    EXPECT("1|0", "SELECT complete, (SELECT count(*) FROM notes) FROM processes");
    return 0;
}
