/* Exits without MPI_Finalize, after enough calls for the import to take a while. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 100000; i++)
        MPI_Barrier(MPI_COMM_SELF);
    return 5;
}
