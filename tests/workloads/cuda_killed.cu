/* 1,001 kernels finish, the next one runs for seconds, and ten more finish on another stream. The
 * argument says how the program ends 250 ms later. */
#include <csignal>
#include <cstring>
#include <unistd.h>

#include "tests/workloads/expect.h"

__global__ void nap(int milliseconds)
{
    for (int i = 0; i < milliseconds; i++)
        __nanosleep(1000000);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    cudaStream_t other;
    int *value;
    OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    OK(cudaMalloc(&value, sizeof *value));
    for (int i = 0; i < 1001; i++)
        nap<<<1, 1>>>(0);
    OK(cudaMemcpy(value, &argc, sizeof argc, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
    EXPECT("1001|1001",
           "SELECT count(end_ns), count(DISTINCT call_id) FROM kernels WHERE grid_x = 1");
    EXPECT("1", "SELECT count(end_ns) FROM transfers");
    if (strcmp(argv[1], "_exit") == 0) {
        EXPECT("1", "SELECT complete FROM processes");
        _exit(0);
    }

    nap<<<2, 1>>>(2000);
    for (int i = 0; i < 10; i++)
        nap<<<3, 1, 0, other>>>(0);
    OK(cudaStreamSynchronize(other));
    usleep(250000);
    bool is_killed = strcmp(argv[1], "kill") == 0;
    EXPECT("1012", "SELECT count(*) FROM cuda_calls WHERE name = 'cudaLaunchKernel'");
    if (!is_killed) /* CUPTI gives no times for what was launched behind an unfinished kernel */
        EXPECT("10|1", "SELECT sum(grid_x = 3), sum(grid_x = 2) FROM kernels");
    EXPECT("0", "SELECT count(*) FROM kernels k JOIN cuda_calls c USING (call_id) "
                "WHERE k.start_ns < c.start_ns OR (grid_x <> 2 AND k.end_ns - k.start_ns > 1e6)");
    EXPECT("%d|0", "SELECT complete, dropped FROM processes", !is_killed);
    if (is_killed)
        raise(SIGKILL);
    OK(cudaDeviceSynchronize());
    return 0;
}
