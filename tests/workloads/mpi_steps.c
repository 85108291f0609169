/* A loop of messages around a ring and a reduction, for the tests of windows and clocks.
 *
 * Usage: mpi_steps STEPS [pcontrol | killed]
 * A message's tag is its step. `pcontrol` records the steps 10 to 19 alone. `killed` ends with
 * 1,000 empty polls and a SIGKILL. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>

#include "tests/workloads/expect.h"

#define TAGS 30000

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int steps = (int)strtol(argv[1], NULL, 10);
    const char *mode = argc > 2 ? argv[2] : "";

    MPI_Comm reversed;
    MPI_Request standing[2];
    int token = 0;
    int got;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    int next = (size - rank) % size; /* there, it is the rank before this one */
    MPI_Send_init(&rank, 1, MPI_INT, next, TAGS, reversed, &standing[0]);
    MPI_Recv_init(&got, 1, MPI_INT, MPI_ANY_SOURCE, TAGS, reversed, &standing[1]);
    for (int step = 0; step < steps; step++) {
        if (strcmp(mode, "pcontrol") == 0)
            MPI_Pcontrol(step >= 10 && step < 20);
        nvtxRangePushA("step");
        MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, step % TAGS, MPI_ANY_SOURCE,
                             step % TAGS, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Startall(2, standing);
        MPI_Waitall(2, standing, MPI_STATUSES_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.*) */
        REQUIRE(got == (rank + 1) % size);
        MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        nvtxRangePop();
    }
    if (strcmp(mode, "killed") == 0) {
        for (int i = 0; i < 1000; i++)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &got, MPI_STATUS_IGNORE);
        raise(SIGKILL);
    }
    MPI_Finalize();
    return 0;
}
