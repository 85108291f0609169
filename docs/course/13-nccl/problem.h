/* In each step, the ranks average an array on their GPUs with NCCL. In one step they also take a
 * checkpoint, for which they meet in MPI. The exercise puts the two in order. */
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <nccl.h>
#include <stdbool.h>

#include "course.h"

#define COUNT 1024
#define STEPS 10

static int rank, ranks;
static float *values;
static ncclComm_t everyone;
static cudaStream_t stream;

static void step(bool has_checkpoint);

static void average(void)
{
    CHECK(ncclAllReduce(values, values, COUNT, ncclFloat, ncclAvg, everyone, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static void meet_for_checkpoint(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

/* NCCL accepts two ranks on one GPU only if they seem to be on different hosts. */
static void pretend_own_host(void)
{
    char host[16];
    snprintf(host, sizeof host, "rank%d", rank);
    setenv("NCCL_HOSTID", host, 1);
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
    setenv("NCCL_RAS_ENABLE", "0", 1);
}

static void connect_ranks(void)
{
    int gpus;
    ncclUniqueId id;
    CHECK(cudaGetDeviceCount(&gpus));
    if (gpus < ranks)
        pretend_own_host();
    CHECK(cudaSetDevice(rank % gpus));
    CHECK(cudaStreamCreate(&stream));
    if (rank == 0)
        CHECK(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    CHECK(ncclCommInitRank(&everyone, ranks, id, rank));
}

int main(int argc, char **argv)
{
    float host[COUNT];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    connect_ranks();
    for (int i = 0; i < COUNT; i++)
        host[i] = (float)(rank + i % 2);
    CHECK(cudaMalloc((void **)&values, sizeof host));
    CHECK(cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice));

    for (int i = 0; i < STEPS; i++)
        step(i == STEPS / 2);

    CHECK(cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(values));
    CHECK(ncclCommDestroy(everyone));
    long wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += IS_WRONG(host[i], (ranks - 1) / 2.0 + i % 2);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return rank == 0 ? verdict(wrong) : 0;
}
