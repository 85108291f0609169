/* Less usual ways in which one of two ranks waits for the other. The argument picks one. */
#include <mpi.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define ROUNDS 20
#define SHORT_US 2000
#define LONG_US 10000

static int rank;
static double value, others[2];
static volatile double sink;

static MPI_Comm ring(void)
{
    MPI_Comm comm;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){1}, 0, &comm);
    return comm;
}

static void turns(void)
{
    MPI_Comm comm = ring();
    for (int round = 0; round < ROUNDS; round++) {
        usleep(rank == round % 2 ? LONG_US : SHORT_US);
        MPI_Barrier(comm);
    }
}

static void neighbours(void)
{
    MPI_Comm comm = ring();
    for (int round = 0; round < ROUNDS; round++) {
        usleep(rank ? LONG_US : SHORT_US);
        MPI_Neighbor_allgather(&value, 1, MPI_DOUBLE, others, 1, MPI_DOUBLE, comm);
    }
}

static void tail(void)
{
    usleep(ROUNDS * (rank ? LONG_US : SHORT_US));
}

static void fence(void)
{
    MPI_Win window;
    MPI_Win_create(others, sizeof others, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int round = 0; round < ROUNDS; round++) {
        usleep(rank ? LONG_US : SHORT_US);
        MPI_Win_fence(0, window);
    }
    MPI_Win_free(&window);
}

static void naps(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        if (rank == 1)
            MPI_Irecv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
        for (int is_done = rank == 0; !is_done; usleep(200))
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        usleep(LONG_US);
        if (rank == 0)
            MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

__attribute__((noinline)) static void stencil(void)
{
    for (int i = 0; i < 4000000; i++)
        sink = 0.5 * sink + 1;
}

__attribute__((noinline)) static void particles(void)
{
    for (int i = 0; i < 2000000; i++)
        sink = 0.25 * sink + 2;
}

static void extra(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        stencil();
        if (rank == 1)
            particles();
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    static const struct choice ways[] = {
        CHOICE(turns), CHOICE(neighbours), CHOICE(tail), CHOICE(fence),
        CHOICE(naps),  CHOICE(extra),      {0}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    run_choice(ways, argv[1]);
    return MPI_Finalize();
}
