/* One thread launches without a pause, while another makes, uses and destroys what the argument
 * names. The driver tells a tool of such an end under locks that a launch needs too. */
#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "tests/workloads/expect.h"

#define ROUNDS 10

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry count(.param .u64 target) {\n"
                          "  .reg .u64 %p; ld.param.u64 %p, [target];\n"
                          "  red.global.add.u32 [%p], 1; ret;\n}\n";

static CUcontext primary;
static CUfunction kernel;
static CUdeviceptr counted; /* by the kernels of the primary context */
static atomic_int launched;
static atomic_bool is_over;

static void launch(CUfunction function, CUstream on)
{
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, on, (void *[]){&counted}, NULL));
    launched++;
}

static CUfunction load(CUmodule *loaded)
{
    CUfunction function;
    OK(cuModuleLoadData(loaded, ptx));
    OK(cuModuleGetFunction(&function, *loaded, "count"));
    return function;
}

static void stream(void)
{
    CUstream made;
    OK(cuStreamCreate(&made, CU_STREAM_NON_BLOCKING));
    launch(kernel, made);
    OK(cuStreamDestroy(made));
}

static void *launch_and_leave(void *unused)
{
    OK(cuCtxSetCurrent(primary));
    launch(kernel, CU_STREAM_PER_THREAD);
    return unused;
}

static void thread(void)
{
    pthread_t made;
    OK(pthread_create(&made, NULL, launch_and_leave, NULL));
    OK(pthread_join(made, NULL));
}

static void module(void)
{
    CUmodule made;
    launch(load(&made), NULL);
    OK(cuStreamSynchronize(NULL));
    OK(cuModuleUnload(made));
}

static void library(void)
{
    CUlibrary made;
    CUkernel found;
    OK(cuLibraryLoadData(&made, ptx, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&found, made, "count"));
    launch((CUfunction)found, NULL);
    OK(cuStreamSynchronize(NULL));
    OK(cuLibraryUnload(made));
}

static void context(void)
{
    CUcontext made;
    CUmodule loaded;
    CUdeviceptr own;
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&made, NULL, 0, 0));
#else
    OK(cuCtxCreate(&made, 0, 0));
#endif
    OK(cuMemAlloc(&own, sizeof(int)));
    OK(cuLaunchKernel(load(&loaded), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&own}, NULL));
    OK(cuCtxSynchronize());
    OK(cuCtxDestroy(made));
}

static void graph(void)
{
    CUgraph model;
    CUgraphNode node;
    CUgraphExec made;
    CUDA_KERNEL_NODE_PARAMS call = {kernel, 1, 1, 1, 1, 1, 1, .kernelParams = (void *[]){&counted}};
    OK(cuGraphCreate(&model, 0));
    for (int branch = 0; branch < 2; branch++, launched++)
        OK(cuGraphAddKernelNode(&node, model, NULL, 0, &call));
    OK(cuGraphInstantiate(&made, model, 0));
    OK(cuGraphLaunch(made, NULL));
    OK(cuGraphExecDestroy(made));
    OK(cuGraphDestroy(model));
}

static void *keep_launching(void *unused)
{
    CUstream own;
    OK(cuCtxSetCurrent(primary));
    OK(cuStreamCreate(&own, CU_STREAM_NON_BLOCKING));
    while (!is_over) {
        launch(kernel, own);
        OK(cuStreamSynchronize(own));
    }
    return unused;
}

int main(int argc, char **argv)
{
    CUmodule loaded;
    pthread_t launcher;
    int total;
    REQUIRE(argc == 2);
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    OK(cuMemAlloc(&counted, sizeof total));
    OK(cuMemsetD32(counted, 0, 1));
    OK(cuCtxSynchronize());
    kernel = load(&loaded);
    OK(pthread_create(&launcher, NULL, keep_launching, NULL));
    for (int round = 0; round < ROUNDS; round++)
        run_choice((struct choice[]){CHOICE(stream),
                                     CHOICE(thread),
                                     CHOICE(module),
                                     CHOICE(library),
                                     CHOICE(context),
                                     CHOICE(graph),
                                     {0}},
                   argv[1]);
    is_over = true;
    OK(pthread_join(launcher, NULL));
    OK(cuCtxSynchronize());
    OK(cuMemcpyDtoH(&total, counted, sizeof total));
    REQUIRE(total == launched);
    EXPECT("0", "SELECT count(*) FROM notes");
    return 0;
}
