/* Programs that a careless memory pass would hang or break. The argument picks one. */
#include <cstring>
#include <thread>
#include <vector>

#include "tests/workloads/expect.h"

__global__ void add_one(int *values)
{
    values[threadIdx.x] += 1;
}

/* Gives up after some seconds, so that a broken pass fails the test and frees the GPU. */
__global__ void wait_for_host(volatile int *flag, int *saw_it)
{
    for (int i = 0; i < 10000 && !*flag; i++)
        __nanosleep(1000000);
    *saw_it = *flag;
}

static int first_of(const int *device)
{
    int value;
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

/* The kernel ends only after its launch call has returned. */
static void host_signals(int *values)
{
    int *flag;
    OK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    wait_for_host<<<1, 1>>>(flag, values);
    *(volatile int *)flag = 1;
    REQUIRE(first_of(values) == 1);
    add_one<<<1, 32>>>(values);
    REQUIRE(first_of(values) == 2);
    EXPECT("2", "SELECT count(*) FROM measured_launches");
}

static void threads(int *values)
{
    std::vector<std::thread> workers;
    for (int t = 0; t < 4; t++) {
        workers.emplace_back([=] {
            cudaStream_t stream = cudaStreamPerThread;
            if (t < 3)
                OK(cudaStreamCreateWithFlags(&stream, t % 2));
            for (int i = 0; i < 50; i++)
                add_one<<<1, 32, 0, stream>>>(values + 32 * t);
            OK(cudaStreamSynchronize(stream));
            if (t < 3)
                OK(cudaStreamDestroy(stream));
        });
    }
    for (std::thread &worker : workers)
        worker.join();
    for (int t = 0; t < 4; t++)
        REQUIRE(first_of(values + 32 * t) == 50);
    EXPECT("3", "SELECT requests FROM accesses WHERE op = 'load'"); /* launches 1, 8 and 64 */
}

static void graph(int *values)
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t runnable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add_one<<<1, 32, 0, stream>>>(values);
    OK(cudaStreamEndCapture(stream, &captured));
#if CUDART_VERSION >= 12030
    OK(cudaStreamBeginCaptureToGraph(stream, captured, nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
    add_one<<<1, 16, 0, stream>>>(values + 128);
    OK(cudaStreamEndCapture(stream, &captured));
#endif
    OK(cudaGraphInstantiate(&runnable, captured));
    OK(cudaGraphLaunch(runnable, stream));
    add_one<<<1, 64, 0, stream>>>(values);
    OK(cudaGraphLaunch(runnable, stream));
    REQUIRE(first_of(values) == 3);
    EXPECT("64", "SELECT block_x FROM measured_launches");
    EXPECT("1", "SELECT count(*) FROM notes WHERE text LIKE '%%inside CUDA graphs%%'");
}

static void reset(int *values)
{
    add_one<<<1, 2048>>>(values);
    REQUIRE(cudaGetLastError() != cudaSuccess);
    add_one<<<1, 32>>>(values);
    OK(cudaDeviceReset());
    OK(cudaMalloc(&values, 1024));
    OK(cudaMemset(values, 0, 1024));
    add_one<<<1, 64>>>(values);
    REQUIRE(first_of(values) == 1);
    EXPECT("32;64", "SELECT block_x FROM measured_launches ORDER BY 1");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(int *values);
    } cases[] = {
        {"host_signals", host_signals}, {"threads", threads}, {"graph", graph}, {"reset", reset}};
    int *values;
    OK(cudaMalloc(&values, 1024));
    OK(cudaMemset(values, 0, 1024));
    OK(cudaDeviceSynchronize());
    for (const auto &chosen : cases)
        if (argc == 2 && strcmp(argv[1], chosen.name) == 0)
            chosen.run(values);
    return 0;
}
