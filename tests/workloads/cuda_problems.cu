/* Small programs with one planted problem each. The argument picks one. The line to blame ends
 * with a comment that names the program and the finding. */
#include <chrono>
#include <cstring>
#include <vector>

#include "tests/workloads/expect.h"

static const int N = 1 << 24, THREADS = 256, ROUNDS = 40;
static const size_t BYTES = N * sizeof(float);

struct particle {
    float x, y, z, vx, vy, vz, mass, charge;
};

__global__ void relax(float *data, int sweeps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = data[i];
    for (int sweep = 0; sweep < sweeps; sweep++)
        value = 0.5F * value + 1;
    data[i] = value;
}

__global__ void weigh(const particle *particles, float *weights)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    weights[i] = 9.81F * particles[i].mass; // structs: uncoalesced-access
}

__global__ void column_sums(float *data)
{
    __shared__ volatile float tile[32][32];
    for (int i = threadIdx.x; i < 32 * 32; i += blockDim.x)
        tile[i / 32][i % 32] = i;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 32; i++)
        sum += tile[threadIdx.x % 32][i]; // banks: bank-conflict
    data[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

static void healthy(float *device)
{
    for (int round = 0; round < ROUNDS; round++)
        relax<<<N / THREADS, THREADS>>>(device, 500);
}

static void structs(float *device)
{
    particle *particles;
    OK(cudaMalloc(&particles, N * sizeof(particle)));
    for (int round = 0; round < ROUNDS; round++)
        weigh<<<N / THREADS, THREADS>>>(particles, device);
}

static void banks(float *device)
{
    for (int round = 0; round < ROUNDS; round++)
        column_sums<<<N / THREADS / 16, THREADS>>>(device);
}

static void spin_for(std::chrono::microseconds time)
{
    for (auto start = std::chrono::steady_clock::now();
         std::chrono::steady_clock::now() - start < time;)
        continue;
}

static void host(float *device)
{
    for (int round = 0; round < ROUNDS; round++) {
        relax<<<N / THREADS, THREADS>>>(device, 1); // host: idle-host-work
        spin_for(std::chrono::microseconds(1000));
    }
}

static void launches(float *device)
{
    for (int round = 0; round < 20 * ROUNDS; round++)
        relax<<<1, 32>>>(device, 1); // launches: idle-launch-bound
}

static void syncs(float *device)
{
    for (int round = 0; round < 5 * ROUNDS; round++) {
        relax<<<N / THREADS / 4, THREADS>>>(device, 1);
        OK(cudaDeviceSynchronize()); // syncs: idle-sync
    }
}

static void allocations(float *)
{
    for (int round = 0; round < ROUNDS; round++) {
        float *scratch;
        OK(cudaMalloc(&scratch, BYTES)); // allocations: idle-allocation
        relax<<<N / THREADS, THREADS>>>(scratch, 1);
        OK(cudaFree(scratch)); // allocations: idle-allocation
    }
}

static void pageable(float *device)
{
    std::vector<float> input(N, 1);
    const float *in = input.data();
    for (int round = 0; round < ROUNDS / 4; round++) {
        OK(cudaMemcpy(device, in, BYTES, cudaMemcpyDefault)); // pageable: transfer-pageable
        relax<<<N / THREADS, THREADS>>>(device, 1);
    }
}

static void rows(float *device)
{
    static float row[64];
    for (int round = 0; round < ROUNDS / 4; round++) {
        for (int i = 0; i < 50; i++)
            OK(cudaMemcpy(row, device + 4096 * i, 256, cudaMemcpyDefault)); // rows: transfer-small
        relax<<<N / THREADS, THREADS>>>(device, 1);
    }
}

static void serial(float *device)
{
    float *input;
    OK(cudaMallocHost(&input, BYTES));
    for (int round = 0; round < ROUNDS / 4; round++) {
        OK(cudaMemcpy(device, input, BYTES, cudaMemcpyDefault)); // serial: transfer-not-overlapped
        relax<<<N / THREADS, THREADS>>>(device, 2000);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(float *device);
    } programs[] = {{"healthy", healthy},
                    {"structs", structs},
                    {"banks", banks},
                    {"host", host},
                    {"launches", launches},
                    {"syncs", syncs},
                    {"allocations", allocations},
                    {"pageable", pageable},
                    {"rows", rows},
                    {"serial", serial}};
    float *device;
    OK(cudaMalloc(&device, BYTES));
    for (const auto &program : programs)
        if (argc == 2 && strcmp(argv[1], program.name) == 0)
            program.run(device);
    OK(cudaDeviceSynchronize());
    return 0;
}
