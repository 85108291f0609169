/* Usage: bench_kernels COUNT [graphs]. A stream of kernels of 40 microseconds, with a wait after
 * each thousand. Prints the mean microseconds for a kernel. */
#include <chrono>

#include "tests/workloads/expect.h"

static const int PER_BATCH = 1000, ROUNDS = 9400;

__global__ void iterate(float *value)
{
    float x = *value;
    for (int i = 0; i < ROUNDS; i++)
        x = x * 0.5f + 1;
    *value = x;
}

static void run(float *device, long count)
{
    for (long i = 1; i <= count; i++) {
        iterate<<<1, 1>>>(device);
        if (i % PER_BATCH == 0 || i == count)
            REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    }
}

/* Each step captures a graph and launches it, beside one from before the loop. */
static void run_graphs(float *device, long count)
{
    cudaStream_t stream;
    cudaGraphExec_t first = nullptr;
    REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
    for (long i = 0; i < count; i += 2) {
        cudaGraph_t graph;
        cudaGraphExec_t exec;
        REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
        iterate<<<1, 1, 0, stream>>>(device);
        REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
        REQUIRE(cudaGraphInstantiate(&exec, graph, 0) == cudaSuccess);
        first = first ? first : exec;
        REQUIRE(cudaGraphLaunch(first, stream) == cudaSuccess);
        REQUIRE(cudaGraphLaunch(exec, stream) == cudaSuccess);
        REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
        REQUIRE(exec == first || cudaGraphExecDestroy(exec) == cudaSuccess);
        REQUIRE(cudaGraphDestroy(graph) == cudaSuccess);
    }
}

int main(int argc, char **argv)
{
    float *device;
    REQUIRE(argc >= 2);
    const long count = strtol(argv[1], nullptr, 10);
    REQUIRE(cudaMalloc(&device, sizeof *device) == cudaSuccess);
    run(device, PER_BATCH);
    auto start = std::chrono::steady_clock::now();
    (argc > 2 ? run_graphs : run)(device, count);
    std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    printf("result %g\n", taken.count() / (double)count);
    return 0;
}
