/* Ten times, a short kernel starts 10 ms of work from the device, of which CUPTI has no record.
 *
 *     cuda_unseen kernel|graph wait|copy|queue
 *
 * The second argument says what the host does after each launch. */
#include "tests/workloads/expect.h"
#include "tests/workloads/spin.h"

static const long CHILD_NS = 10000000;

__global__ void start_kernel()
{
    spin<<<264, 256>>>(CHILD_NS);
}

__global__ void start_graph(cudaGraphExec_t graph)
{
    cudaGraphLaunch(graph, cudaStreamGraphTailLaunch);
}

template <typename Launch> static cudaGraphExec_t capture(cudaStream_t stream, Launch launch)
{
    cudaGraph_t graph;
    cudaGraphExec_t launchable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&launchable, graph, cudaGraphInstantiateFlagDeviceLaunch));
    OK(cudaGraphUpload(launchable, stream));
    return launchable;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    cudaStream_t stream;
    cudaGraphExec_t outer = NULL;
    int *value, result;
    OK(cudaStreamCreate(&stream));
    OK(cudaMalloc(&value, sizeof *value));
    if (strcmp(argv[1], "graph") == 0) {
        cudaGraphExec_t inner = capture(stream, [&] { spin<<<264, 256, 0, stream>>>(CHILD_NS); });
        outer = capture(stream, [&] { start_graph<<<1, 1, 0, stream>>>(inner); });
    }
    for (int i = 0; i < 10; i++) {
        if (outer)
            OK(cudaGraphLaunch(outer, stream));
        else
            start_kernel<<<1, 1, 0, stream>>>();
        if (strcmp(argv[2], "wait") == 0)
            OK(cudaStreamSynchronize(stream));
        else if (strcmp(argv[2], "copy") == 0)
            OK(cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost));
    }
    OK(cudaDeviceSynchronize());
    return 0;
}
