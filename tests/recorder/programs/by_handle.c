/* Reaches MPI only through the handle of the library that it is given, as Julia does. */
#include <dlfcn.h>

#include "tests/workloads/expect.h"

#define MPICH_COMM_WORLD ((void *)0x44000000)

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    void *mpi = dlopen(argv[1], RTLD_LAZY | (strcmp(argv[2], "local") ? RTLD_GLOBAL : RTLD_LOCAL));
    REQUIRE(mpi);
    void *world = dlsym(mpi, "ompi_mpi_comm_world");
    int (*init)(void *, void *) = dlsym(mpi, "MPI_Init");
    int (*barrier)(void *) = dlsym(mpi, "MPI_Barrier");
    int (*finalize)(void) = dlsym(mpi, "MPI_Finalize");
    REQUIRE(!dlerror() && !dlsym(mpi, "MPI_No_such_call") && dlerror());
    OK(init(NULL, NULL));
    int line = 0;
    for (int i = 0; i < 10; i++) {
        AT(line, OK(barrier(world ? world : MPICH_COMM_WORLD)));
    }
    EXPECT("0|10|%d;1|10|%d",
           "SELECT rank, count(*), line FROM mpi_calls WHERE name = 'MPI_Barrier' GROUP BY 1, 3",
           line, line);
    return finalize();
}
