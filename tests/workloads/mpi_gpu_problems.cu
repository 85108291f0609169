/* Programs for two MPI ranks with a GPU: see pairs.h. `staged` needs a CUDA-aware MPI. */
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include "tests/workloads/relax.h"

static const int HALO = N / 4;

static int other;

static void settle()
{
    OK(cudaDeviceSynchronize());
    MPI_Barrier(MPI_COMM_WORLD);
}

static void swap_halos(float *halos)
{
    MPI_Request both[2];
    MPI_Irecv(halos + HALO, HALO, MPI_FLOAT, other, 0, MPI_COMM_WORLD, &both[0]);
    MPI_Isend(halos, HALO, MPI_FLOAT, other, 0, MPI_COMM_WORLD, &both[1]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE); // waiting: idle-mpi-wait
}

static void steps(bool overlaps, int sweeps)
{
    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        if (!overlaps)
            swap_halos(pinned);
        relax<<<BLOCKS, THREADS>>>(device, sweeps);
        if (overlaps)
            swap_halos(pinned);
        OK(cudaDeviceSynchronize());
    }
    stop_clock();
}

static void waiting()
{
    steps(fixed, 3000);
}

static void overlapped()
{
    steps(true, 6000);
}

static void staged()
{
    const size_t bytes = HALO * sizeof(float);
    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        relax<<<BLOCKS, THREADS>>>(device, 300);
        OK(cudaDeviceSynchronize());
        if (fixed) {
            swap_halos(device);
            continue;
        }
        OK(cudaMemcpy(pinned, device, bytes, cudaMemcpyDefault)); // staged: transfer-mpi-staging
        swap_halos(pinned);
        OK(cudaMemcpy(device + HALO, pinned + HALO, bytes, cudaMemcpyDefault));
    }
    stop_clock();
}

int main(int argc, char **argv)
{
    static const choice programs[] = {CHOICE(waiting), CHOICE(overlapped), CHOICE(staged), {}};
    int rank;
    allocate_arrays();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    run_pair(programs, argc, argv, rank == 0);
    return MPI_Finalize();
}
