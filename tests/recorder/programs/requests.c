/* Waits for sends, whose statuses MPI leaves unset, with and without statuses of its own. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Status statuses[2];
    MPI_Status *choices[] = {statuses, MPI_STATUSES_IGNORE};
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 2; i++) {
        int got;
        MPI_Request requests[2];
        MPI_Irecv(&got, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
        MPI_Isend(&i, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
        MPI_Waitall(2, requests, choices[i]);
    }
    return MPI_Finalize();
}
