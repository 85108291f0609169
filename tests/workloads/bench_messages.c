/* Ping-pong between two ranks. Prints the median microseconds for a message one way. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define BATCHES 51
#define ROUND_TRIPS 1000

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    int rank;
    double value = 0;
    double batches[BATCHES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int turn = 0; turn < 2 * ROUND_TRIPS; turn++) {
            if (turn % 2 == rank)
                MPI_Send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        batches[batch] = (MPI_Wtime() - start) * 1e6 / (2 * ROUND_TRIPS);
    }
    qsort(batches, BATCHES, sizeof *batches, compare);
    if (rank == 0)
        printf("result %g\n", batches[BATCHES / 2]);
    MPI_Finalize();
    return 0;
}
