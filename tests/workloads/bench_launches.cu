/* About 130,000 launches and 20,000 copies. Prints the median microseconds per launch. */
#include <algorithm>
#include <chrono>
#include <vector>

#include "tests/workloads/expect.h"

static const int BATCHES = 110, PER_BATCH = 1000, ROUND_TRIPS = 20000;

__global__ void touch(int *value)
{
    *value = 1;
}

int main()
{
    int *device, host;
    REQUIRE(cudaMalloc(&device, sizeof *device) == cudaSuccess);
    std::vector<double> batches;
    for (int batch = 0; batch < BATCHES; batch++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < PER_BATCH; i++)
            touch<<<1, 1>>>(device);
        REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
        std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
        batches.push_back(taken.count() / PER_BATCH);
    }
    for (int i = 0; i < ROUND_TRIPS; i++) {
        touch<<<1, 1>>>(device);
        REQUIRE(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost) == cudaSuccess);
    }
    std::sort(batches.begin(), batches.end());
    printf("result %g\n", batches[BATCHES / 2]);
    return 0;
}
