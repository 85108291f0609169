/* Usage: mpi_long NAME faulty|fixed. A halo exchange of many steps, for --always-on. Rank 1 has the
 * fault; see faults.h. LONG_STEPS gives the number of steps. */
#include <mpi.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/faults.h"

#define US 1000L
#define LIFE_S 60 /* a job that hangs then ends itself */

static int rank, ranks, steps;

/* It counts CPU time, so that it gets its samples on a busy host too. */
APART void compute(long ns)
{
    struct timespec start;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000 * US + now.tv_nsec - start.tv_nsec < ns);
}

/* Only some ranks have each neighbour, so the ranks make different calls. */
APART void exchange(int step)
{
    MPI_Request requests[4];
    int in[2];
    int count = 0;
    for (int side = 0, other = rank - 1; side < 2; side++, other += 2) {
        if (other >= 0 && other < ranks) {
            MPI_Irecv(&in[side], 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[count++]);
            MPI_Isend(&step, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[count++]);
        }
    }
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not follow the count */
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); /* the wait */
}

static bool is_odd_one(void)
{
    return faulty && rank == 1;
}

static void plain(void)
{
    for (int step = 1; step <= steps; step++)
        exchange(step);
}

static void late(void)
{
    for (int step = 1; step <= steps; step++) {
        if (is_odd_one())
            compute(10000 * US);
        exchange(step);
        MPI_Allreduce(MPI_IN_PLACE, &(int){step}, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
}

/* It sleeps, so that a busy machine changes the steps little. */
static void slows(void)
{
    for (int step = 1; step <= steps; step++) {
        usleep(is_odd_one() && 3 * step > 2 * steps ? 40000 : 2000);
        exchange(step);
    }
}

static void sleep_until_done(MPI_Request *request)
{
    for (int is_done; MPI_Test(request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !is_done;)
        usleep(200);
}

static void slows_behind_polls(void)
{
    for (int step = 1; step <= steps; step++) {
        MPI_Request request;
        usleep(is_odd_one() && 3 * step > 2 * steps ? 40000 : 2000);
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        sleep_until_done(&request);
    }
}

/* Its polls come from so many places that each gets a record, and fill some chunks. */
#define PROBE MPI_Iprobe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE)
static void polls_first(void)
{
    for (int i = 0; i < 1000; i++)
        PROBE, PROBE, PROBE, PROBE, PROBE, PROBE, PROBE, PROBE, PROBE;
    plain();
}

static void has_epilogue(void)
{
    late();
    for (int i = 0; i < 100 * steps; i++)
        MPI_Barrier(MPI_COMM_SELF);
}

static void has_own_loop(void)
{
    for (int step = 1; step <= steps; step++) {
        usleep(500);
        exchange(step);
        if (rank == 0 && step % 10 == 0)
            MPI_Barrier(MPI_COMM_SELF);
    }
}

static void reduces_rarely(void)
{
    for (int step = 1; step <= steps; step++) {
        compute(1000 * US);
        exchange(step);
        if (step % 10 == 0)
            MPI_Allreduce(MPI_IN_PLACE, &(int){step}, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
}

static void deadlock(void)
{
    plain();
    alarm(LIFE_S);
    if (is_odd_one())
        MPI_Barrier(MPI_COMM_WORLD); /* deadlock: odd */
    exchange(0);
}

static void spins(void)
{
    plain();
    alarm(LIFE_S);
    if (is_odd_one())
        compute(1000000 * US * LIFE_S);
    exchange(0);
}

static void crashes(void)
{
    plain();
    if (is_odd_one())
        abort(); /* crashes: odd */
    exchange(0);
}

int main(int argc, char **argv)
{
    static const struct choice programs[] = {CHOICE(plain),
                                             CHOICE(late),
                                             CHOICE(slows),
                                             CHOICE(deadlock),
                                             CHOICE(spins),
                                             CHOICE(crashes),
                                             CHOICE(slows_behind_polls),
                                             CHOICE(polls_first),
                                             CHOICE(has_epilogue),
                                             CHOICE(has_own_loop),
                                             CHOICE(reduces_rarely),
                                             {0}};
    const char *count = getenv("LONG_STEPS");
    REQUIRE(count);
    steps = (int)strtol(count, NULL, 10);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    run_twin(programs, argc, argv);
    MPI_Finalize();
    return 0;
}
