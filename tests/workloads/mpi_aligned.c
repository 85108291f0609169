/* Two callers whose frames differ by PADDING bytes, which the alignment of their callee hides. */
#include <mpi.h>

#include "tests/workloads/expect.h"

#ifndef PADDING
#define PADDING 16
#endif

#define APART __attribute__((noinline)) static

APART void reduce(void)
{
    _Alignas(64) double values[8] = {0};
    MPI_Allreduce(MPI_IN_PLACE, values, 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

APART int often(void)
{
    volatile char room[8 + PADDING] = {0};
    reduce();
    return room[0];
}

APART int seldom(void)
{
    volatile char room[8] = {0};
    reduce();
    return room[0];
}

int main(int argc, char **argv)
{
    int (*volatile const callers[])(void) = {often, seldom};
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 1000 * argc; i++)
        callers[i % 10 == 9]();
    EXPECT("often|900;seldom|100", "SELECT f.function, count(*) FROM mpi_calls JOIN frames f "
                                   "USING (stack_id) WHERE f.function IN ('often', 'seldom') "
                                   "GROUP BY 1");
    return MPI_Finalize();
}
