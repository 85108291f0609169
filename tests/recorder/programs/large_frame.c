/* Makes calls from below a large automatic array, as is usual in Fortran. No page of the array may
 * be touched, so a recorder that reads through it crashes. */
#include <mpi.h>
#include <stdint.h>
#include <sys/mman.h>

#include "tests/workloads/expect.h"

#define MARGIN_BYTES 65536

static __attribute__((noinline)) void solve(size_t bytes)
{
    char work[bytes];
    void *inner = (void *)(((uintptr_t)work + MARGIN_BYTES) / MARGIN_BYTES * MARGIN_BYTES);
    memset(work, 0, bytes);
    OK(mprotect(inner, bytes - (size_t)2 * MARGIN_BYTES, PROT_NONE));
    for (int i = 0; i < 10; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    OK(mprotect(inner, bytes - (size_t)2 * MARGIN_BYTES, PROT_READ | PROT_WRITE));
}

static __attribute__((noinline)) void left(size_t bytes)
{
    solve(bytes);
}

static __attribute__((noinline)) void right(size_t bytes)
{
    solve(bytes);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (size_t mebibytes = 1; mebibytes <= 3; mebibytes++) {
        left(mebibytes << 20);
        right(mebibytes << 20);
    }
    EXPECT("left|30;right|30", "SELECT f.function, count(*) FROM mpi_calls JOIN frames f "
                               "USING (stack_id) WHERE depth = 1 AND name = 'MPI_Barrier' "
                               "GROUP BY 1");
    return MPI_Finalize();
}
