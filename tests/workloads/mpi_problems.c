/* MPI programs without a GPU, for two ranks or more: see pairs.h. */
#include <mpi.h>

#include "tests/workloads/pairs.h"

#define ROUNDS 30
#define SHARE 1000000L

static int rank, size;

static void settle(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void sum_up(void)
{
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void exchange(void)
{
    double out = rank;
    double in;
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, (rank + size - 1) % size, 1, &in, 1, MPI_DOUBLE,
                 (rank + 1) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* One rank has a share more for each rank, unless the work is spread evenly. */
static long share_with_heavy(int heavy)
{
    return fixed ? 2 * SHARE : rank == heavy ? (size + 1) * SHARE : SHARE;
}

APART void move_particles(long count)
{
    CHURN(count); // imbalance, wandering, halo: mpi-imbalance
}

APART void solve_field(void)
{
    CHURN(SHARE);
}

static void step(long particles)
{
    move_particles(particles);
    exchange();
    solve_field();
}

static void imbalance(void)
{
    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        move_particles(share_with_heavy(1));
        sum_up();
    }
    stop_clock();
}

/* Over the whole run all ranks do the same. */
static void wandering(void)
{
    start_clock();
    for (int round = 0; round < ROUNDS + 2; round++) {
        step(share_with_heavy(round % size));
        sum_up();
    }
    stop_clock();
}

static void halo(void)
{
    start_clock();
    for (int round = 0; round < ROUNDS; round++)
        step(share_with_heavy(0));
    stop_clock();
}

static void balanced(void)
{
    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        step(2 * SHARE);
        sum_up();
    }
    stop_clock();
}

APART void write_statistics(void)
{
    CHURN(2 * SHARE); // late: mpi-late-sender
}

/* Rank 0 has the others' input at hand, and sends it only after work of its own. */
static void late(void)
{
    double input = 1;
    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0 && !fixed)
            write_statistics();
        for (int other = 1; rank == 0 && other < size; other++)
            MPI_Send(&input, 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD);
        if (rank == 0 && fixed)
            write_statistics();
        if (rank != 0) {
            MPI_Recv(&input, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHURN(2 * SHARE);
        }
        sum_up();
    }
    stop_clock();
}

int main(int argc, char **argv)
{
    static const struct choice programs[] = {CHOICE(imbalance), CHOICE(wandering), CHOICE(halo),
                                             CHOICE(balanced),  CHOICE(late),      {0}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    run_pair(programs, argc, argv, rank == 0);
    return MPI_Finalize();
}
