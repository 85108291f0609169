/* CUDA programs that move data badly: see pairs.h. */
#include <thrust/copy.h>
#include <thrust/device_ptr.h>
#include <thrust/device_reference.h>
#include <vector>

#include "tests/workloads/relax.h"

static const int PIECES = 8, PIECE = N / PIECES;

static cudaStream_t streams[PIECES];

static void settle()
{
    OK(cudaDeviceSynchronize());
}

static void pageable()
{
    std::vector<float> input(fixed ? 0 : N, 1);
    float *in = fixed ? pinned : input.data();
    start_clock();
    for (int round = 0; round < ROUNDS / 2; round++) {
        OK(cudaMemcpy(device, in, BYTES, cudaMemcpyDefault)); // pageable: transfer-pageable
        relax<<<BLOCKS, THREADS>>>(device, 1);
    }
    stop_clock();
}

APART void compress_frame()
{
    CHURN(1200000); // frames too: idle-host-work
}

static void frames()
{
    std::vector<float> frame(fixed ? 0 : N, 1);
    float *out = fixed ? pinned : frame.data();
    start_clock();
    for (int round = 0; round < ROUNDS / 2; round++) {
        relax<<<BLOCKS, THREADS>>>(device, 300);
        OK(cudaMemcpy(out, device, BYTES, cudaMemcpyDefault)); // frames: transfer-pageable
        compress_frame();
    }
    stop_clock();
}

static void rows()
{
    static float face[50][64];
    start_clock();
    for (int round = 0; round < ROUNDS / 2; round++) {
        for (int i = 0; !fixed && i < 50; i++) {
            const float *row = device + 4096 * i;
            OK(cudaMemcpy(face[i], row, 256, cudaMemcpyDefault)); // rows: transfer-small
        }
        if (fixed)
            OK(cudaMemcpy2D(face, 256, device, 4096 * sizeof(float), 256, 50, cudaMemcpyDefault));
        relax<<<BLOCKS, THREADS>>>(device, 500);
    }
    stop_clock();
}

static void elements()
{
    thrust::device_ptr<float> values(device);
    std::vector<float> sources(30);
    start_clock();
    for (int round = 0; round < ROUNDS / 2; round++) {
        for (size_t i = 0; !fixed && i < sources.size(); i++)
            values[i] = sources[i]; // elements: transfer-small
        if (fixed)
            thrust::copy(sources.begin(), sources.end(), values);
        relax<<<BLOCKS, THREADS>>>(device, 500);
    }
    stop_clock();
}

static void in_pieces(int sweeps)
{
    for (int i = 0; i < PIECES; i++) {
        float *here = pinned + i * PIECE, *there = device + i * PIECE;
        OK(cudaMemcpyAsync(there, here, BYTES / PIECES, cudaMemcpyDefault, streams[i]));
        relax<<<BLOCKS / PIECES, THREADS, 0, streams[i]>>>(there, sweeps);
        OK(cudaMemcpyAsync(here, there, BYTES / PIECES, cudaMemcpyDefault, streams[i]));
    }
}

static void at_once(int sweeps)
{
    OK(cudaMemcpy(device, pinned, BYTES, cudaMemcpyDefault)); // serial: transfer-not-overlapped
    relax<<<BLOCKS, THREADS>>>(device, sweeps);
    OK(cudaMemcpy(pinned, device, BYTES, cudaMemcpyDefault));
}

static void serial()
{
    start_clock();
    for (int round = 0; round < ROUNDS / 2; round++) {
        (fixed ? in_pieces : at_once)(2000);
        settle();
    }
    stop_clock();
}

static void pipelined()
{
    start_clock();
    for (int round = 0; round < ROUNDS / 2; round++)
        in_pieces(3000);
    stop_clock();
}

static void resent()
{
    float *table;
    OK(cudaMalloc(&table, BYTES));
    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        if (!fixed || round == 0)
            OK(cudaMemcpy(table, pinned, BYTES, cudaMemcpyDefault)); // resent: transfer-redundant
        relax<<<BLOCKS, THREADS>>>(device, 600);
    }
    stop_clock();
    OK(cudaFree(table));
}

__global__ void clamp_ends(float *data)
{
    data[1024 * (blockIdx.x * blockDim.x + threadIdx.x)] = 0;
}

static void managed()
{
    const int count = N / 8;
    float *data;
    OK(cudaMallocManaged(&data, count * sizeof(float)));
    start_clock();
    for (int round = 0; round < ROUNDS / 2; round++) {
        relax<<<count / THREADS, THREADS>>>(data, 2000);
        if (fixed)
            clamp_ends<<<count / 1024 / THREADS, THREADS>>>(data);
        settle();
        for (int i = 0; !fixed && i < count; i += 1024)
            data[i] = 0; // managed: managed-thrash
    }
    stop_clock();
    OK(cudaFree(data));
}

int main(int argc, char **argv)
{
    static const choice programs[] = {CHOICE(pageable), CHOICE(frames),  CHOICE(rows),
                                      CHOICE(elements), CHOICE(serial),  CHOICE(pipelined),
                                      CHOICE(resent),   CHOICE(managed), {}};
    allocate_arrays();
    for (cudaStream_t &stream : streams)
        OK(cudaStreamCreate(&stream));
    run_pair(programs, argc, argv, true);
    return 0;
}
