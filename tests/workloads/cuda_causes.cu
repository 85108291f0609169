/* Programs that each have one well-known cause of slowness. The argument names one. The line to
 * blame ends with a comment "NAME: finding". */
#include "tests/workloads/expect.h"

#define X (blockIdx.x * blockDim.x + threadIdx.x)

static const int THREADS = 256, ROUNDS = 30, SHORT = 1 << 15, LONG = 1 << 24;

static float *zeroed(size_t count)
{
    float *data;
    OK(cudaMalloc(&data, count * sizeof *data));
    OK(cudaMemset(data, 0, count * sizeof *data));
    return data;
}

static void release(float *data)
{
    OK(cudaDeviceSynchronize());
    OK(cudaFree(data));
}

static __global__ void by_first_thread(float *data)
{
    if (X == 0)
        for (int i = 0; i < SHORT; i++)
            data[i] = 2 * data[i] + 1; // first_thread: kernel-serial
}

static void one_thread()
{
    float *data = zeroed(SHORT);
    for (int round = 0; round < ROUNDS; round++)
        by_first_thread<<<1, 1>>>(data); // one_thread: kernel-serial
    release(data);
}

static void first_thread()
{
    float *data = zeroed(SHORT);
    for (int round = 0; round < ROUNDS; round++)
        by_first_thread<<<1024, THREADS>>>(data);
    release(data);
}

static __global__ void increment(float *data)
{
    data[X] += 1;
}

static void managed()
{
    const int count = 4 * LONG;
    float *data;
    OK(cudaMallocManaged(&data, count * sizeof *data));
    memset(data, 0, count * sizeof *data);
    for (int round = 0; round < ROUNDS; round++)
        increment<<<count / THREADS, THREADS>>>(data); // managed: managed-first-touch
    release(data);
}

static void halves()
{
    static float host[2][3200];
    const size_t bytes = sizeof host[0];
    float *data = zeroed(2 * 3200);
    for (int round = 0; round < 1000; round++) {
        increment<<<1, THREADS>>>(data);
        OK(cudaMemcpy(host[0], data, bytes, cudaMemcpyDeviceToHost));
        OK(cudaMemcpy(host[1], data + 3200, bytes, cudaMemcpyDeviceToHost));
        OK(cudaMemcpy(data, host[0], bytes, cudaMemcpyHostToDevice));
        OK(cudaMemcpy(data + 3200, host[1], bytes, cudaMemcpyHostToDevice));
    }
    release(data);
}

static __global__ void by_chunks(float *data)
{
    data += (blockIdx.y * 16 + threadIdx.x / 16) * 4096 + blockIdx.x * 128 + threadIdx.x % 16 * 8;
#pragma unroll
    for (int i = 0; i < 8; i++)
        data[i] = 2 * data[i] + i; // chunks: uncoalesced-access
}

static void chunks()
{
    float *data = zeroed(LONG);
    for (int round = 0; round < ROUNDS; round++)
        by_chunks<<<dim3(4096 / 128, 4096 / 16), THREADS>>>(data);
    release(data);
}

namespace framework
{
template <typename Body> struct loop_over_all_indices {
    Body body;
    __device__ void operator()() const
    {
        body(X);
    }
};

template <typename Loop> __global__ void launch_with_arguments(const Loop loop)
{
    loop();
}

template <typename Body> void each(int count, Body body)
{
    launch_with_arguments<<<count / THREADS, THREADS>>>(loop_over_all_indices<Body>{body});
}
} // namespace framework

void lambdas()
{
    float *data = zeroed(2 * LONG);
    const auto dense = [=] __device__(int i) { data[i] += 1; };
    const auto sparse = [=] __device__(int i) { data[8 * i] += 1; }; // lambdas: uncoalesced-access
    for (int round = 0; round < ROUNDS; round++) {
        framework::each(LONG / 4, dense);
        framework::each(LONG / 4, sparse);
    }
    release(data);
}

int main(int argc, char **argv)
{
    static const choice programs[] = {CHOICE(one_thread),
                                      CHOICE(first_thread),
                                      CHOICE(managed),
                                      CHOICE(halves),
                                      CHOICE(chunks),
                                      CHOICE(lambdas),
                                      {}};
    REQUIRE(argc == 2);
    run_choice(programs, argv[1]);
    return 0;
}
