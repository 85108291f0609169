/* Loads, calls and unloads each library that it is given. They come to lie at one address. */
#include <dlfcn.h>
#include <mpi.h>

#include "tests/workloads/expect.h"

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    void *first = NULL;
    MPI_Init(NULL, NULL);
    for (int i = 0; i < 3; i++)
        barrier(); /* so that the recorder has loaded and mapped all that it needs */
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*run)(void (*)(void)) = dlsym(library, "run");
        first = first ? first : (void *)run;
        REQUIRE(run == first);
        for (int round = 0; round < 5; round++)
            run(barrier);
        OK(dlclose(library));
    }
    return MPI_Finalize();
}
