/* Host functions, green contexts, and the devices of waits and frees. The argument names a part. */
#include <cuda.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <utility>

#include "tests/workloads/expect.h"
#include "tests/workloads/spin.h"

static const long MS = 1000000;
static std::atomic<int> runs;

static void compute_for(long ns)
{
    const auto end = std::chrono::steady_clock::now() + std::chrono::nanoseconds(ns);
    while (std::chrono::steady_clock::now() < end)
        continue;
}

/* Its argument is how long it takes. */
extern "C" void on_host(void *ns)
{
    compute_for((long)ns);
    runs++;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* The GPU is idle for the 2 ms of each host function. */
static void functions()
{
    cudaStream_t stream = new_stream();
    int line;
    for (int i = 0; i < 40; i++) {
        spin<<<1, 1, 0, stream>>>(MS);
        AT(line, OK(cudaLaunchHostFunc(stream, on_host, (void *)(2 * MS))));
    }
    OK(cudaStreamSynchronize(stream));
    REQUIRE(runs == 40);
    EXPECT("40|40|on_host|%d|0|1",
           "SELECT count(*), count(DISTINCT call_id), max(name), max(line), max(device), "
           "min(end_ns - start_ns) >= 2e6 FROM host_functions "
           "WHERE stream = (SELECT max(stream) FROM kernels)",
           line);
    EXPECT("0", "SELECT count(*) FROM host_functions h JOIN kernels k "
                "ON k.call_id < h.call_id AND k.end_ns > h.start_ns + 1e5");
}

/* The later launch runs first, with the same function and data. */
static void overtaking()
{
    cudaStream_t slow = new_stream(), fast = new_stream();
    int first, second;
    spin<<<1, 1, 0, slow>>>(100 * MS);
    AT(first, OK(cudaLaunchHostFunc(slow, on_host, NULL)));
    AT(second, OK(cudaLaunchHostFunc(fast, on_host, NULL)));
    OK(cudaDeviceSynchronize());
    EXPECT("%d",
           "SELECT h.line FROM host_functions h JOIN kernels k USING (stream) "
           "WHERE h.start_ns > k.end_ns - 1e5",
           first);
    EXPECT("%d;%d", "SELECT line FROM host_functions ORDER BY call_id", first, second);
}

static void callbacks()
{
    static cudaStream_t stream = new_stream();
    const auto callback = [](cudaStream_t own, cudaError_t status, void *ns) {
        REQUIRE(own == stream && status == cudaSuccess);
        on_host(ns);
    };
    for (int i = 0; i < 10; i++)
        OK(cudaStreamAddCallback(stream, callback, (void *)MS, 0));
    OK(cudaLaunchHostFunc(0, on_host, (void *)MS));
    OK(cudaLaunchHostFunc(cudaStreamPerThread, on_host, (void *)MS));
    OK(cudaDeviceSynchronize());
    REQUIRE(runs == 12);
    EXPECT("12|3|1", "SELECT count(call_id), count(DISTINCT stream), "
                     "min(end_ns - start_ns) >= 1e6 FROM host_functions");
}

/* One host node is captured, one is added, and the program reads its own function back from both.
 */
static void graph()
{
    cudaStream_t stream = new_stream();
    cudaGraph_t captured;
    cudaGraphExec_t launchable;
    cudaGraphNode_t nodes[4];
    size_t count = 2;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    spin<<<1, 1, 0, stream>>>(MS);
    OK(cudaLaunchHostFunc(stream, on_host, (void *)MS));
    OK(cudaStreamEndCapture(stream, &captured));
    OK(cudaGraphGetNodes(captured, nodes, &count));
    static const cudaHostNodeParams added = {on_host, (void *)MS};
    OK(cudaGraphAddHostNode(&nodes[2], captured, nodes, 2, &added));
    int host_nodes = 0;
    for (int i = 0; i < 3; i++) {
        cudaGraphNodeType type;
        cudaHostNodeParams found;
        OK(cudaGraphNodeGetType(nodes[i], &type));
        if (type != cudaGraphNodeTypeHost)
            continue;
        OK(cudaGraphHostNodeGetParams(nodes[i], &found));
        host_nodes += found.fn == on_host && found.userData == (void *)MS;
    }
    REQUIRE(host_nodes == 2);
    OK(cudaGraphInstantiateWithFlags(&launchable, captured, 0));
    for (int i = 0; i < 20; i++)
        OK(cudaGraphLaunch(launchable, stream));
    OK(cudaStreamSynchronize(stream));
    REQUIRE(runs == 40);
    EXPECT("40|40|on_host", "SELECT count(*), sum(in_graph), max(name) FROM host_functions");
}

template <int NUMBER> static void numbered(void *sum)
{
    *(long *)sum += NUMBER;
}

template <int... NUMBERS> static void launch_all(long *sum, std::integer_sequence<int, NUMBERS...>)
{
    for (cudaHostFn_t function : {numbered<NUMBERS>...})
        OK(cudaLaunchHostFunc(0, function, sum));
}

/* More different functions than the probe can time. */
static void many()
{
    long sum = 0;
    launch_all(&sum, std::make_integer_sequence<int, 300>());
    OK(cudaDeviceSynchronize());
    REQUIRE(sum == 299 * 300 / 2);
    EXPECT("256", "SELECT count(*) FROM host_functions");
    EXPECT("events-missing", "SELECT code FROM notes");
}

__global__ void fault()
{
    __trap();
}

/* A child leaves while a function waits. Later a kernel fails, and only its callback runs. */
static void trouble()
{
    int status;
    spin<<<1, 1>>>(20 * MS);
    OK(cudaLaunchHostFunc(0, on_host, NULL));
    if (fork() == 0)
        _exit(7);
    REQUIRE(wait(&status) > 0 && WEXITSTATUS(status) == 7);
    OK(cudaDeviceSynchronize());
    spin<<<1, 1>>>(20 * MS);
    fault<<<1, 1>>>();
    const auto callback = [](cudaStream_t, cudaError_t error, void *) { runs += error ? 10 : 100; };
    const bool is_added = cudaStreamAddCallback(0, callback, NULL, 0) == cudaSuccess;
    REQUIRE(cudaDeviceSynchronize() != cudaSuccess);
    for (int i = 0; is_added && runs == 1 && i < 300; i++)
        usleep(10000);
    REQUIRE(runs == 1 + 10 * is_added);
    EXPECT("1", "SELECT count(*) FROM host_functions WHERE name = 'on_host'");
}

/* Memory of the last device is freed while the first is current. */
static void devices()
{
    int count;
    void *memory, *pinned;
    OK(cudaGetDeviceCount(&count));
    OK(cudaSetDevice(count - 1));
    OK(cudaMalloc(&memory, 1024));
    OK(cudaMallocHost(&pinned, 1024));
    spin<<<1, 1, 0, new_stream()>>>(MS);
    OK(cudaDeviceSynchronize());
    OK(cudaSetDevice(0));
    OK(cudaFree(memory));
    OK(cudaFreeHost(pinned));
    EXPECT("%d;-1;%d;-1", "SELECT coalesce(device, -1) FROM allocations ORDER BY time_ns",
           count - 1, count - 1);
    EXPECT("%d", "SELECT device FROM synchronizations WHERE kind = 'device'", count - 1);
    EXPECT("%d", "SELECT device FROM streams", count - 1);
    EXPECT("0", "SELECT count(*) FROM devices WHERE mps ISNULL");
}

#if CUDA_VERSION >= 12050
#define DRIVER(name) ((decltype(&name))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))

/* Two green contexts each have a stream. The second waits for the first in every step. */
static void green()
{
    CUdevResource whole, parts[2], rest;
    unsigned count = 2;
    CUgreenCtx contexts[2];
    CUstream streams[2];
    cudaEvent_t event;
    OK(cudaSetDevice(0));
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    OK(DRIVER(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    OK(DRIVER(cuDevSmResourceSplitByCount)(parts, &count, &whole, &rest, 0, 8));
    REQUIRE(count == 2);
    for (int i = 0; i < 2; i++) {
        CUdevResourceDesc description;
        OK(DRIVER(cuDevResourceGenerateDesc)(&description, &parts[i], 1));
        OK(DRIVER(cuGreenCtxCreate)(&contexts[i], description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
        OK(DRIVER(cuGreenCtxStreamCreate)(&streams[i], contexts[i], CU_STREAM_NON_BLOCKING, 0));
    }
    for (int step = 0; step < 20; step++) {
        spin<<<1, 1, 0, streams[0]>>>(MS);
        OK(DRIVER(cuGreenCtxRecordEvent)(contexts[0], event));
        OK(DRIVER(cuGreenCtxWaitEvent)(contexts[1], event));
        spin<<<2, 1, 0, streams[1]>>>(MS);
        OK(cudaStreamSynchronize(streams[1]));
    }
    EXPECT("2|2|2",
           "SELECT count(*), sum(non_blocking), count(DISTINCT green_context) FROM streams");
    EXPECT("40", "SELECT count(*) FROM kernels JOIN streams USING (stream)");
    EXPECT("event_record|20;stream|20;stream_wait_event|20",
           "SELECT kind, count(*) FROM synchronizations GROUP BY 1 ORDER BY 1");
    EXPECT("20", "SELECT count(*) FROM synchronizations WHERE stream = "
                 "(SELECT max(stream) FROM kernels WHERE grid_x = 2)");
}
#else
static void green()
{
    REQUIRE(!"built with CUDA 12.5 or later");
}
#endif

int main(int argc, char **argv)
{
    static const struct choice choices[] = {
        CHOICE(functions), CHOICE(overtaking), CHOICE(callbacks),
        CHOICE(graph),     CHOICE(many),       CHOICE(trouble),
        CHOICE(devices),   CHOICE(green),      {}};
    REQUIRE(argc == 2);
    run_choice(choices, argv[1]);
    return 0;
}
