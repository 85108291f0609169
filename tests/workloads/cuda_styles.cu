/* Ways to use the CUDA runtime, each of which must be recorded exactly once. The argument picks
 * one. It is built twice: with the static runtime, and with the shared one and per-thread streams.
 */
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <thread>
#include <vector>

#include "tests/workloads/expect.h"

static const int N = 1 << 20;
static const int BYTES = N * sizeof(int);

__global__ void add(int *data, int amount)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

static int *zeroed()
{
    int *data;
    OK(cudaMalloc(&data, BYTES));
    OK(cudaMemset(data, 0, BYTES));
    OK(cudaDeviceSynchronize());
    return data;
}

static int first_of(const int *data)
{
    int value;
    OK(cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static void graph()
{
    int *data = zeroed(), *result, line;
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t runnable;
    OK(cudaMallocHost(&result, sizeof *result));
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemsetAsync(data, 0, 4096, stream));
    for (int blocks = 1; blocks <= 3; blocks++)
        add<<<blocks, 32, 0, stream>>>(data, blocks);
    OK(cudaMemcpyAsync(result, data, sizeof *result, cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamEndCapture(stream, &captured));
    OK(cudaGraphInstantiate(&runnable, captured));
    for (int i = 0; i < 5; i++) {
        AT(line, OK(cudaGraphLaunch(runnable, stream)));
    }
    OK(cudaStreamSynchronize(stream));
    REQUIRE(*result == 6);
    EXPECT(
        "1|5|5|1|%d;2|5|5|1|%d;3|5|5|1|%d",
        "SELECT grid_x, count(end_ns), count(DISTINCT call_id), count(DISTINCT graph_node), line "
        "FROM kernels GROUP BY 1",
        line, line, line);
    EXPECT("3", "SELECT count(DISTINCT graph_node) FROM kernels");
    EXPECT("5|%d", "SELECT count(graph_node), line FROM transfers", line);
    EXPECT("5", "SELECT count(graph_node) FROM memsets");
}

static void threads()
{
    const int count = 4, launches = 2000;
    std::vector<std::thread> workers;
    for (int i = 0; i < count; i++)
        workers.emplace_back([] {
            int *data = zeroed();
            for (int j = 0; j < launches; j++)
                add<<<1, 32>>>(data, 1);
            OK(cudaStreamSynchronize(0));
            REQUIRE(first_of(data) == launches);
        });
    for (std::thread &worker : workers)
        worker.join();
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    const int streams = count;
#else
    const int streams = 1;
#endif
    EXPECT("%d|%d|%d|cudaLaunchKernel",
           "SELECT count(k.end_ns), count(DISTINCT thread), count(DISTINCT stream), "
           "group_concat(DISTINCT c.name) FROM kernels k JOIN cuda_calls c USING (call_id)",
           count * launches, count, streams);
    EXPECT("%d",
           "SELECT count(*) FROM synchronizations WHERE stream IN (SELECT stream FROM kernels)",
           count);
}

static void pool()
{
    int *data, line;
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    for (int i = 0; i < 3; i++) {
        AT(line, OK(cudaMallocAsync(&data, BYTES, stream)));
        add<<<1, 32, 0, stream>>>(data, 1);
        OK(cudaFreeAsync(data, stream));
    }
    OK(cudaStreamSynchronize(stream));
    EXPECT("3|device|%d|%d",
           "SELECT count(*), kind, bytes, line FROM allocations WHERE op = 'alloc'", BYTES, line);
    EXPECT("3", "SELECT count(*) FROM allocations WHERE op = 'free'");
}

static void managed()
{
    int *data, line;
    OK(cudaMallocManaged(&data, BYTES));
    for (int round = 0; round < 3; round++) {
        AT(line, for (int i = 0; i < N; i++) data[i] = round);
        add<<<N / 256, 256>>>(data, 1);
        OK(cudaDeviceSynchronize());
    }
    REQUIRE(data[0] == 3);
    EXPECT("%d|1",
           "SELECT sum(bytes), min(address) = %llu FROM migrations WHERE direction = 'HtoD'",
           3 * BYTES, (unsigned long long)data);
    EXPECT("1", "SELECT sum(bytes) >= %d FROM migrations WHERE direction = 'DtoH'", 2 * BYTES);
    EXPECT("%d", "SELECT line FROM page_faults WHERE side = 'cpu' ORDER BY start_ns LIMIT 1", line);
    EXPECT("3", "SELECT count(DISTINCT call_id) FROM kernels k JOIN page_faults f "
                "ON side = 'gpu' AND f.start_ns BETWEEN k.start_ns AND k.end_ns");
}

/* The host runs far ahead of the GPU here, so the launch must decide what is in a window. */
static void steps(void (*open)(), void (*close)())
{
    int *data = zeroed();
    for (int step = 1; step <= 100; step++) {
        add<<<N / 32, 32>>>(data, 1);
        open();
        add<<<step, 32>>>(data, 1);
        close();
    }
    REQUIRE(first_of(data) == 200);
    EXPECT("0|0", "SELECT count(*), (SELECT count(*) FROM allocations) FROM transfers");
}

static void ranges()
{
    steps([] { nvtxRangePushA("step"); }, [] { nvtxRangePop(); });
    EXPECT("11|50|60|11",
           "SELECT count(end_ns), min(grid_x), max(grid_x), count(line) FROM kernels");
}

static void profiler()
{
    steps([] { OK(cudaProfilerStart()); }, [] { OK(cudaProfilerStop()); });
    EXPECT("100|100|100",
           "SELECT count(end_ns), max(grid_x), (SELECT count(*) FROM windows) FROM kernels");
}

static void fingerprints()
{
    std::vector<int> pageable(N, 0);
    int *data = zeroed(), *pinned, *freed;
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    OK(cudaMallocHost(&pinned, BYTES));
    OK(cudaMallocHost(&freed, BYTES));
    OK(cudaMemcpy(data, pageable.data(), BYTES, cudaMemcpyDefault));
    OK(cudaMemcpy(pinned, data, BYTES, cudaMemcpyDeviceToHost));
    add<<<1, 32, 0, stream>>>(data, 1);
    OK(cudaMemcpyAsync(pinned, data, BYTES, cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpyAsync(data, pinned, BYTES, cudaMemcpyHostToDevice, stream));
    OK(cudaMemcpyAsync(freed, data, BYTES, cudaMemcpyDeviceToHost, stream));
    OK(cudaFreeHost(freed));
    OK(cudaDeviceSynchronize());
    EXPECT("2|0;2|0;1|1", "SELECT count(*), hash IS NULL FROM transfers GROUP BY hash "
                          "ORDER BY min(start_ns)");
}

static void peers()
{
    int *here = zeroed();
    OK(cudaSetDevice(1));
    int *there = zeroed();
    add<<<1, 32>>>(there, 7);
    OK(cudaMemcpyPeer(here, 0, there, 1, BYTES));
    OK(cudaSetDevice(0));
    add<<<1, 32>>>(here, 1);
    REQUIRE(first_of(here) == 8);
    EXPECT("1;0", "SELECT device FROM kernels ORDER BY start_ns");
    EXPECT("2", "SELECT count(DISTINCT uuid) FROM devices");
    EXPECT("1", "SELECT sum(bytes) >= %d FROM transfers", BYTES);
}

int main(int argc, char **argv)
{
    static const struct choice styles[] = {CHOICE(graph),   CHOICE(threads),      CHOICE(pool),
                                           CHOICE(managed), CHOICE(ranges),       CHOICE(profiler),
                                           CHOICE(peers),   CHOICE(fingerprints), {}};
    REQUIRE(argc == 2);
    run_choice(styles, argv[1]);
    EXPECT("1|", "SELECT complete, (SELECT group_concat(text) FROM notes) FROM processes");
    return 0;
}
