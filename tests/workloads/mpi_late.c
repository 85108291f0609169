/* A library that mpi_corners.c loads once MPI is running. */
#include <mpi.h>

void broadcast(void);

void broadcast(void)
{
#if MPI_VERSION >= 4
    int word = 0;
    MPI_Bcast_c(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
#endif
}
