/* Programs that a careless memory pass would hang or break. The argument picks one. */
#include <cstring>
#include <thread>
#include <unistd.h>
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

static int *new_flag(void)
{
    int *flag;
    OK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    return flag;
}

/* The kernel ends only after its launch call has returned. */
static void host_signals(int *values)
{
    int *flag = new_flag();
    wait_for_host<<<1, 1>>>(flag, values);
    *(volatile int *)flag = 1;
    REQUIRE(first_of(values) == 1);
    add_one<<<1, 32>>>(values);
    REQUIRE(first_of(values) == 2);
    EXPECT("2", "SELECT count(*) FROM measured_launches");
}

/* Looks at the flag once, some time after its start. */
__global__ void look_later(volatile int *flag, int *saw_it)
{
    for (int i = 0; i < 300; i++)
        __nanosleep(1000000);
    *saw_it = *flag;
}

/* Gives up sooner than the pass's patience with a kernel that is merely slow. */
__global__ void wait_briefly(volatile int *flag, int *saw_it)
{
    for (int i = 0; i < 2000 && !*flag; i++)
        __nanosleep(1000000);
    *saw_it = *flag;
}

static void host_writes_later(int *values)
{
    volatile int *flag = new_flag();
    look_later<<<1, 1>>>(flag, values);
    *flag = 1;
    REQUIRE(first_of(values) == 1);
    EXPECT("1|0", "SELECT count(*), (SELECT count(*) FROM notes) FROM measured_launches");
}

/* The flag is set only after another launch, for a measured launch and for one that is not. */
static void host_launches_first(int *values)
{
    volatile int *flag = new_flag();
    add_one<<<1, 1>>>(values + 1); /* loading a kernel would wait for the one that runs */
    for (int round = 2; round < 5; round++) {
        *flag = 0;
        wait_briefly<<<1, 1>>>(flag, values);
        add_one<<<1, round>>>(values + 1);
        *flag = round;
        REQUIRE(first_of(values) == round);
    }
    EXPECT("1", "SELECT count(*) FROM measured_launches WHERE kernel LIKE 'wait_briefly%%'");
}

/* Nothing waits for these kernels but a reset and the exit. */
static void never_awaited(int *values)
{
    look_later<<<1, 1>>>(new_flag(), values);
    OK(cudaDeviceReset());
    OK(cudaMalloc(&values, sizeof *values));
    look_later<<<1, 2>>>(new_flag(), values);
    EXPECT("1;2", "SELECT block_x FROM measured_launches ORDER BY 1");
    EXPECT("0", "SELECT count(*) FROM notes");
}

static void extended_launch(int *values)
{
    cudaLaunchConfig_t config = {};
    config.gridDim = 1;
    config.blockDim = 32;
    OK(cudaLaunchKernelEx(&config, add_one, values));
    REQUIRE(first_of(values) == 1);
    EXPECT("add_one(int*)|2", "SELECT kernel, count(line) FROM accesses GROUP BY 1");
}

__global__ void sum_column(const float *table, int rows, float *sums)
{
    float sum = 0;
#pragma unroll 1
    for (int row = 0; row < rows; row++)
        sum += table[row % 1024 + 1024 * (threadIdx.x % 32)];
    sums[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

/* The load's requests are too many to count each, and the store's are not. */
static void long_loop(int *)
{
    const int blocks = 200, warps = 8, rows = 50000;
    float *table, *sums;
    OK(cudaMalloc(&table, 32 * 1024 * sizeof *table));
    OK(cudaMalloc(&sums, blocks * warps * 32 * sizeof *sums));
    sum_column<<<blocks, warps * 32>>>(table, rows, sums);
    OK(cudaDeviceSynchronize());
    EXPECT("1|32",
           "SELECT abs(requests - %d) < %d, CAST(round(1.0 * sectors / requests) AS INT) "
           "FROM accesses WHERE op = 'load'",
           blocks * warps * rows, blocks * warps * rows / 50);
    EXPECT("%d", "SELECT requests FROM accesses WHERE op = 'store'", blocks * warps);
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
    EXPECT("0", "SELECT requests - (SELECT count(*) FROM measured_launches) FROM accesses "
                "WHERE op = 'load'");
    EXPECT("0", "SELECT count(*) FROM notes");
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
    EXPECT("32|1;64|1", "SELECT block_x, count(*) FROM measured_launches "
                        "WHERE block_x > 16 GROUP BY 1");
    EXPECT("0", "SELECT count(*) FROM notes");
}

__global__ void spread(int *values, int stride)
{
    values[threadIdx.x * stride] += 1;
}

__global__ void shift(int *values, int offset)
{
    values[threadIdx.x + offset] += 1;
}

/* Its kernels run nowhere else, and it outlives its model. */
static void replayed(int *values)
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t runnable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    spread<<<1, 32, 0, stream>>>(values, 8);
    shift<<<1, 32, 0, stream>>>(values, 0);
    shift<<<1, 32, 0, stream>>>(values, 1);
    OK(cudaStreamEndCapture(stream, &captured));
    OK(cudaGraphInstantiate(&runnable, captured));
    OK(cudaGraphDestroy(captured));
    OK(cudaGraphUpload(runnable, stream));
    for (int i = 0; i < 20; i++)
        OK(cudaGraphLaunch(runnable, stream));
    REQUIRE(first_of(values) == 40);
    EXPECT("4|18|1;2|64|1", "SELECT requests, sectors, line > 0 FROM accesses WHERE op = 'load' "
                            "ORDER BY kernel"); /* launches 1 and 8 */
}

/* More kernels and shapes than one launch can measure, and then a change to the graph. */
static void large_graph(int *values)
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t runnable;
    cudaGraphExecUpdateResultInfo result;
    OK(cudaStreamCreate(&stream));
    for (int version = 0; version < 2; version++) {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int threads = 1; threads <= 100; threads++)
            shift<<<1, threads, 0, stream>>>(values, version);
        OK(cudaStreamEndCapture(stream, &captured));
        OK(version ? cudaGraphExecUpdate(runnable, captured, &result)
                   : cudaGraphInstantiate(&runnable, captured));
        for (int i = 0; i < (version ? 200 : 3); i++)
            OK(cudaGraphLaunch(runnable, stream));
    }
    REQUIRE(first_of(values) == 300);
    EXPECT("100|100", "SELECT count(*), count(DISTINCT block_x) FROM measured_launches");
}

/* More shapes than are ever measured, in a program that skips its exit handlers. */
static void huge_graph(int *values)
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t runnable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int shape = 0; shape < 4100; shape++)
        shift<<<1 + shape / 100, 1 + shape % 100, 0, stream>>>(values, 0);
    OK(cudaStreamEndCapture(stream, &captured));
    OK(cudaGraphInstantiate(&runnable, captured));
    OK(cudaGraphLaunch(runnable, stream));
    REQUIRE(first_of(values) >= 4100); /* its blocks race */
    /* The room for counters may end a little before the 64 tables do. */
    EXPECT("1", "SELECT count(*) BETWEEN 56 AND 64 FROM measured_launches");
    EXPECT("1|1", "SELECT sum(instr(text, 'more than 4096') > 0), "
                  "sum(instr(text, 'not measured whole') > 0) FROM notes");
    fflush(stdout);
    _exit(0);
}

/* One line launches one shape, and an argument makes the difference. */
static void strides(int *values)
{
    for (int i = 0; i < 6; i++)
        spread<<<1, 32>>>(values, i < 5 ? 1 : 8);
    REQUIRE(first_of(values) == 6);
    EXPECT("1;6", "SELECT ordinal FROM measured_launches");
    EXPECT("36", "SELECT sectors FROM accesses WHERE op = 'load'");
}

/* One instruction, whose lanes are in global, shared and local memory. */
__global__ void any_space(int *values, int spaces)
{
    __shared__ int in_block[32];
    int own[2] = {};
    int *places[] = {values + threadIdx.x, in_block + threadIdx.x, own + spaces % 2};
    volatile int *place = places[threadIdx.x % spaces];
    *place = 1;
    values[32 + threadIdx.x] = *place;
}

static void generic(int *values)
{
    any_space<<<1, 32>>>(values, 3);
    for (int i = 0; i < 32; i++)
        REQUIRE(first_of(values + 32 + i) == 1);
    EXPECT("global|11;shared|11", "SELECT space, lanes FROM accesses "
                                  "WHERE op = 'load' AND space <> 'local' ORDER BY 1");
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
    } cases[] = {{"host_signals", host_signals},
                 {"host_writes_later", host_writes_later},
                 {"host_launches_first", host_launches_first},
                 {"never_awaited", never_awaited},
                 {"extended_launch", extended_launch},
                 {"long_loop", long_loop},
                 {"threads", threads},
                 {"graph", graph},
                 {"reset", reset},
                 {"replayed", replayed},
                 {"large_graph", large_graph},
                 {"huge_graph", huge_graph},
                 {"strides", strides},
                 {"generic", generic}};
    int *values;
    OK(cudaMalloc(&values, 1024));
    OK(cudaMemset(values, 0, 1024));
    OK(cudaDeviceSynchronize());
    for (const auto &chosen : cases)
        if (argc == 2 && strcmp(argv[1], chosen.name) == 0)
            chosen.run(values);
    return 0;
}
