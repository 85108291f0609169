/* The driver API, NVIDIA's libraries, and a program that is a CUPTI client itself. The argument
 * picks one. */
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cufft.h>
#include <cupti.h>

#include "tests/workloads/expect.h"

#define N 256

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry store(.param .u64 target) {\n"
                          "  .reg .u64 %p; ld.param.u64 %p, [target];\n"
                          "  st.global.u32 [%p], 42; ret;\n}\n";

/* Returns the line of the launch. */
static int store_through_driver(void)
{
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUdeviceptr target;
    int value = 0;
    int line;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&function, module, "store"));
    OK(cuMemAlloc(&target, sizeof value));
    AT(line, OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&target}, NULL)));
    OK(cuMemcpyDtoH(&value, target, sizeof value));
    REQUIRE(value == 42);
    return line;
}

static void driver(void)
{
    EXPECT("store|cuLaunchKernel|%d",
           "SELECT k.name, c.name, k.line FROM kernels k JOIN cuda_calls c USING (call_id)",
           store_through_driver());
    EXPECT("DtoH|4|cuMemcpyDtoH",
           "SELECT direction, bytes, name FROM transfers JOIN cuda_calls USING (call_id)");
}

static float *ones(void)
{
    static float host[2 * N * N];
    float *device;
    for (int i = 0; i < 2 * N * N; i++)
        host[i] = 1;
    OK(cudaMalloc((void **)&device, sizeof host));
    OK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
    return device;
}

static void expect_result(const float *device, float wanted, const char *function, int line)
{
    float first;
    OK(cudaMemcpy(&first, device, sizeof first, cudaMemcpyDeviceToHost));
    REQUIRE(first == wanted);
    EXPECT("%s|%d|1|0",
           "SELECT DISTINCT function, line, end_ns > start_ns, "
           "(SELECT count(*) %% 3 FROM kernels) FROM kernels",
           function, line);
}

static void blas(void)
{
    const float *a = ones();
    float *c = ones();
    const float one = 1;
    cublasHandle_t h;
    int line;
    OK(cublasCreate(&h));
    for (int i = 0; i < 3; i++) {
        AT(line, OK(cublasSgemm(h, 0, 0, N, N, N, &one, a, N, a, N, &one, c, N)));
    }
    expect_result(c, 3 * N + 1, __func__, line);
}

static void fft(void)
{
    cufftComplex *in = (cufftComplex *)ones();
    cufftComplex *out = (cufftComplex *)ones();
    cufftHandle plan;
    int line;
    OK(cufftPlan2d(&plan, N, N, CUFFT_C2C));
    for (int i = 0; i < 3; i++) {
        AT(line, OK(cufftExecC2C(plan, in, out, CUFFT_FORWARD)));
    }
    expect_result((float *)out, N * N, __func__, line);
}

static int launches_seen;

static void count_launch(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const void *data)
{
    (void)user, (void)domain, (void)id;
    launches_seen += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;
}

static void subscribes_first(void)
{
    CUpti_SubscriberHandle subscriber;
    OK(cuptiSubscribe(&subscriber, count_launch, NULL));
    OK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                           CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    store_through_driver();
    REQUIRE(launches_seen == 1);
    EXPECT("0|1", "SELECT count(*), (SELECT text LIKE '%%first subscriber wins%%' FROM notes) "
                  "FROM kernels");
}

static void subscribes_second(void)
{
    CUpti_SubscriberHandle subscriber;
    OK(cuInit(0));
    REQUIRE(cuptiSubscribe(&subscriber, count_launch, NULL) != CUPTI_SUCCESS);
    store_through_driver();
    EXPECT("1|1", "SELECT count(*), (SELECT text LIKE '%%first subscriber wins%%' FROM notes) "
                  "FROM kernels");
}

int main(int argc, char **argv)
{
    static const struct choice uses[] = {CHOICE(driver),
                                         CHOICE(blas),
                                         CHOICE(fft),
                                         CHOICE(subscribes_first),
                                         CHOICE(subscribes_second),
                                         {0}};
    REQUIRE(argc == 2);
    run_choice(uses, argv[1]);
    EXPECT("1", "SELECT complete FROM processes");
    return 0;
}
