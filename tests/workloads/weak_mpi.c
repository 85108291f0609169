/* A serial program that would use MPI if it were linked in. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv) __attribute__((weak));
int PMPI_Finalize(void) __attribute__((weak));

static int (*volatile finalize)(void) = PMPI_Finalize;

int main(void)
{
    puts(MPI_Init || finalize ? "parallel" : "serial");
    return 0;
}
