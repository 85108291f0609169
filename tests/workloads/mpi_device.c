/* Passes device pointers to a CUDA-aware MPI, between two ranks. */
#include <cuda_runtime_api.h>
#include <mpi.h>

#include "tests/workloads/expect.h"

#define COUNT 1000

int main(int argc, char **argv)
{
    static int host[COUNT];
    int *device;
    int rank;
    OK(cudaMalloc((void **)&device, sizeof host));
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    host[COUNT - 1] = rank == 0 ? 42 : 0;
    OK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
    if (rank == 0)
        MPI_Send(device, COUNT, MPI_INT, 1, 7, MPI_COMM_WORLD);
    else
        MPI_Recv(device, COUNT, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    OK(cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost));
    REQUIRE(host[COUNT - 1] == 42);
    MPI_Finalize();
    EXPECT("%d|7|%zu|1",
           "SELECT peer, tag, bytes, complete FROM mpi_messages "
           "JOIN processes USING (rank) WHERE rank = %d",
           1 - rank, sizeof host, rank);
    return 0;
}
