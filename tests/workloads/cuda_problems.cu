/* CUDA programs whose GPU idles or wastes memory traffic: see pairs.h. */
#include "tests/workloads/relax.h"

struct particle {
    float x, y, z, vx, vy, vz, mass, charge;
};

__global__ void weigh(const particle *particles, float *weights)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    weights[i] = 9.81F * particles[i].mass; // structs, masked: uncoalesced-access
}

__global__ void weigh_masses(const float *masses, float *weights)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    weights[i] = 9.81F * masses[i];
}

template <int ROW> __global__ void column_sums(float *data)
{
    __shared__ volatile float tile[32][ROW];
    for (int i = threadIdx.x; i < 32 * 32; i += blockDim.x)
        tile[i / 32][i % 32] = i;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 32; i++)
        sum += tile[threadIdx.x % 32][i]; // banks: bank-conflict
    data[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

static void settle()
{
    OK(cudaDeviceSynchronize());
}

static void computing()
{
    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        relax<<<BLOCKS, THREADS>>>(device, 2000);
        CHURN(200000); /* behind the kernel */
    }
    stop_clock();
}

static void forking()
{
    cudaStream_t streams[2];
    cudaEvent_t done[2];
    for (int half = 0; half < 2; half++) {
        OK(cudaStreamCreate(&streams[half]));
        OK(cudaEventCreate(&done[half], cudaEventDisableTiming));
    }
    start_clock();
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int half = round % 2;
        OK(cudaStreamWaitEvent(streams[half], done[1 - half]));
        relax<<<BLOCKS / 2, THREADS, 0, streams[half]>>>(device + half * N / 2, 1000);
        OK(cudaEventRecord(done[half], streams[half]));
        if (round % 10 == 9)
            relax<<<BLOCKS, THREADS>>>(device, 1000);
    }
    stop_clock();
}

static void weigh_often(long host_rounds)
{
    particle *particles;
    OK(cudaMalloc(&particles, N * sizeof(particle)));
    start_clock();
    for (int round = 0; round < 5 * ROUNDS; round++) {
        if (fixed)
            weigh_masses<<<BLOCKS, THREADS>>>(&particles->x, device);
        else
            weigh<<<BLOCKS, THREADS>>>(particles, device);
        CHURN(host_rounds);
    }
    stop_clock();
    OK(cudaFree(particles));
}

static void structs()
{
    weigh_often(0);
}

/* The slow kernel hides the host's work, which then limits what the fix gains. */
static void masked()
{
    weigh_often(40000);
}

static void banks()
{
    start_clock();
    for (int round = 0; round < 2 * ROUNDS; round++) {
        if (fixed)
            column_sums<33><<<BLOCKS / 16, THREADS>>>(device);
        else
            column_sums<32><<<BLOCKS / 16, THREADS>>>(device);
    }
    stop_clock();
}

APART void check_energy()
{
    CHURN(1500000); // host: idle-host-work
}

static void host()
{
    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        relax<<<BLOCKS, THREADS>>>(device, 800);
        if (!fixed)
            check_energy();
    }
    stop_clock();
}

static void small_steps(cudaStream_t stream)
{
    for (int step = 0; step < 100; step++)
        relax<<<8, THREADS, 0, stream>>>(device, 1); // launches: idle-launch-bound
}

static void launches()
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t graph = nullptr;
    OK(cudaStreamCreate(&stream));
    if (fixed) {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        small_steps(stream);
        OK(cudaStreamEndCapture(stream, &captured));
        OK(cudaGraphInstantiate(&graph, captured));
        OK(cudaGraphUpload(graph, stream));
    }
    start_clock();
    for (int round = 0; round < ROUNDS / 2; round++) {
        if (fixed)
            OK(cudaGraphLaunch(graph, stream));
        else
            small_steps(stream);
    }
    stop_clock();
}

static void syncs()
{
    start_clock();
    for (int round = 0; round < 10 * ROUNDS; round++) {
        relax<<<BLOCKS / 4, THREADS>>>(device, 60);
        if (!fixed)
            OK(cudaDeviceSynchronize()); // syncs: idle-sync
    }
    stop_clock();
}

static void residual()
{
    float left;
    start_clock();
    for (int round = 0; round < 10 * ROUNDS; round++) {
        relax<<<BLOCKS, THREADS>>>(device, 1);
        if (!fixed || round % 100 == 99)
            OK(cudaMemcpy(&left, device, 4, cudaMemcpyDeviceToHost)); // residual: idle-sync
    }
    stop_clock();
}

static void with_scratch(int sweeps)
{
    float *scratch = device;
    if (!fixed)
        OK(cudaMalloc(&scratch, BYTES)); // allocations, logging: idle-allocation
    relax<<<BLOCKS, THREADS>>>(scratch, sweeps);
    if (!fixed)
        OK(cudaFree(scratch));
}

static void allocations()
{
    start_clock();
    for (int round = 0; round < 2 * ROUNDS; round++)
        with_scratch(200);
    stop_clock();
}

APART void write_log()
{
    CHURN(600000); // logging too: idle-host-work
}

static void logging()
{
    start_clock();
    for (int round = 0; round < 8 * ROUNDS; round++) {
        with_scratch(100);
        if (round % ROUNDS == ROUNDS / 2) {
            settle();
            write_log();
        }
    }
    stop_clock();
}

int main(int argc, char **argv)
{
    static const choice programs[] = {CHOICE(computing), CHOICE(forking),     CHOICE(structs),
                                      CHOICE(masked),    CHOICE(banks),       CHOICE(host),
                                      CHOICE(launches),  CHOICE(syncs),       CHOICE(residual),
                                      CHOICE(logging),   CHOICE(allocations), {}};
    allocate_arrays();
    run_pair(programs, argc, argv, true);
    return 0;
}
