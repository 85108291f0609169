/* MPI programs for four ranks that hang, crash or mismatch: see faults.h. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tests/workloads/faults.h"

#define LARGE 100000 /* more than a library buffers */
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, ranks, left, right;
static int out[LARGE], in[LARGE];

APART void take(int peer, int tag, MPI_Comm comm)
{
    MPI_Recv(in, 1, MPI_INT, peer, tag, comm, IGNORE); // take: receive
}

APART void give(int peer, int tag, MPI_Comm comm)
{
    MPI_Send(out, 1, MPI_INT, peer, tag, comm); // give: send
}

/* Deadlocks */

static void ring(void)
{
    if (!faulty)
        give(right, 0, WORLD);
    take(left, 0, WORLD);
    if (faulty)
        give(right, 0, WORLD);
}

static void eventually(void)
{
    for (int i = 0; i < 30000; i++)
        MPI_Sendrecv(out, 1, MPI_INT, right, i, in, 1, MPI_INT, left, i, WORLD, IGNORE);
    ring();
}

static void facing(void)
{
    bool sends_first = faulty || rank == 0;
    if (rank < 2 && sends_first)
        MPI_Send(out, LARGE, MPI_INT, 1 - rank, 0, WORLD); // facing: send
    if (rank < 2)
        MPI_Recv(in, LARGE, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
    if (rank < 2 && !sends_first)
        MPI_Send(out, LARGE, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Barrier(WORLD);
}

/* Of rank 0's three requests, one is served and one is not awaited. */
static void requests(void)
{
    MPI_Request three[3];
    if (rank == 0) {
        MPI_Irecv(in, 1, MPI_INT, 1, 0, WORLD, &three[0]);
        MPI_Irecv(in + 1, 1, MPI_INT, 2, 0, WORLD, &three[1]); // requests: post
        MPI_Irecv(in + 2, 1, MPI_INT, 3, 0, WORLD, &three[2]);
        if (!faulty)
            give(2, 0, WORLD);
        MPI_Waitall(2, three, MPI_STATUSES_IGNORE); // requests: wait
        MPI_Wait(&three[2], IGNORE);
        return;
    }
    if (rank == 2)
        take(0, 0, WORLD);
    if (rank == 3 && faulty)
        pause();
    give(0, 0, WORLD);
}

static void wildcard(void)
{
    if (rank == 3 && !faulty)
        give(0, 0, WORLD);
    if (rank == 0)
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE); // wildcard: wait
    if (rank == 0)
        take(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD);
    MPI_Barrier(WORLD); // wildcard: barrier
}

/* The odd ranks deadlock in their own communicator. */
static void halves(void)
{
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    if (rank == 3 && !faulty)
        give(1, 5, half);
    if (rank == 1)
        take(0, 5, half);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, half); // halves: collective
    MPI_Comm_free(&half);
}

static void polling(void)
{
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_INT, left, 0, WORLD, &request);
    if (!faulty)
        give(right, 0, WORLD);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, IGNORE); // polling: wait
}

/* Hangs that are no deadlocks */

APART void iterate(void)
{
    for (volatile double residual = 1; residual > 0;) // slow: work
        residual = faulty ? 1 : 0;                    // slow: work
}

static void slow(void)
{
    MPI_Barrier(WORLD);
    if (rank == 2)
        iterate();
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
}

/* Ranks 0 and 1 wait for each other, but rank 2 could serve the wildcard. */
static void hopeful(void)
{
    if (rank == 0) {
        take(MPI_ANY_SOURCE, 0, WORLD);
        give(1, 0, WORLD);
    }
    if (rank == 1)
        take(0, 0, WORLD);
    if (rank == 2 && faulty)
        pause();
    if (rank == 2)
        give(0, 0, WORLD);
}

/* Rank 0 has both messages of rank 1 only if the wildcard takes the one with the higher tag. */
static void served(void)
{
    MPI_Request requests[3];
    if (rank == 0) {
        MPI_Irecv(in, 1, MPI_INT, 1, MPI_ANY_TAG, WORLD, requests);
        MPI_Irecv(in + 1, 1, MPI_INT, 1, 1, WORLD, requests + 1);
        MPI_Irecv(in + 2, 1, MPI_INT, 2, 0, WORLD, requests + 2);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    }
    if (rank == 1) {
        give(0, 5, WORLD);
        give(0, 1, WORLD);
    }
    if (rank == 2 && faulty)
        pause();
    if (rank == 2)
        give(0, 0, WORLD);
    MPI_Barrier(WORLD);
}

static void *serve(void *unused)
{
    MPI_Iprobe(0, 9, WORLD, &(int){0}, IGNORE);
    iterate();
    give(0, 0, WORLD);
    return unused;
}

/* Likewise, but another thread of rank 1 could. */
static void threaded(void)
{
    pthread_t thread;
    if (rank == 0) {
        take(1, 0, WORLD);
        give(1, 0, WORLD);
    } else if (rank == 1) {
        REQUIRE(pthread_create(&thread, NULL, serve, NULL) == 0);
        take(0, 0, WORLD);
        pthread_join(thread, NULL);
    }
}

/* Deaths */

static void let_others_wait(void)
{
    MPI_Barrier(WORLD);
    if (rank == 2 && faulty)
        usleep(200000);
}

static void crash(void)
{
    int *volatile place = rank == 2 && faulty ? (int *)8 : in;
    let_others_wait();
    *place = 1; // crash: death
    MPI_Barrier(WORLD);
}

static void killed(void)
{
    let_others_wait();
    if (rank == 2 && faulty)
        raise(SIGKILL);
    MPI_Barrier(WORLD);
}

static void quits(void)
{
    let_others_wait();
    if (rank == 2 && faulty)
        exit(3); // quits: death
    MPI_Barrier(WORLD);
}

static void aborts(void)
{
    let_others_wait();
    if (rank == 2 && faulty)
        MPI_Abort(WORLD, 4); // aborts: death
    MPI_Barrier(WORLD);
}

/* Mismatches */

static void collectives(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1 && faulty)
        MPI_Barrier(WORLD);                             // collectives: odd
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD); // collectives: usual
}

static void roots(void)
{
    MPI_Bcast(out, 1, MPI_INT, faulty && rank == 3 ? 3 : 0, WORLD); // roots: call
}

static void tags(void)
{
    if (rank == 0)
        give(1, faulty ? 7 : 8, WORLD);
    if (rank == 1)
        take(0, 8, WORLD);
}

static void peers(void)
{
    if (rank == 0)
        give(faulty ? 2 : 1, 8, WORLD);
    if (rank == 1)
        take(0, 8, WORLD);
}

static void unreceived(void)
{
    for (int i = 0; i < 5; i++)
        give(right, 1, WORLD);
    for (int i = 0; i < (faulty && rank == 1 ? 3 : 5); i++)
        take(left, 1, WORLD);
    MPI_Barrier(WORLD);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
static void forgotten(void)
{
    MPI_Request first;
    MPI_Request second;
    MPI_Isend(out, 1, MPI_INT, right, 1, WORLD, &first);
    MPI_Isend(out, 1, MPI_INT, right, 2, WORLD, &second); // forgotten: post
    take(left, 1, WORLD);
    take(left, 2, WORLD);
    MPI_Wait(&first, IGNORE);
    if (!faulty)
        MPI_Wait(&second, IGNORE);
    MPI_Barrier(WORLD);
}

/* Both twins are correct. */
static void unusual(void)
{
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 99, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, IGNORE);
    MPI_Irecv(in + 1, 1, MPI_INT, left, 1, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Isend(out, 1, MPI_INT, right, 1, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Send_init(out, 1, MPI_INT, right, 2, WORLD, &request);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Send(out, 2, MPI_INT, right, 4, WORLD);
    take(left, 4, WORLD); /* too small */
    MPI_Barrier(WORLD);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Both twins are correct. Each byte of rank 0's input starts a round of messages. */
static void steered(void)
{
    for (int goes_on = 1; goes_on;) {
        goes_on = rank == 0 && getchar() != EOF;
        MPI_Bcast(&goes_on, 1, MPI_INT, 0, WORLD);
        for (int i = 0; i < 20; i++) {
            out[0] = (31 * in[0] + rank + i) % 1000003;
            MPI_Sendrecv(out, 1, MPI_INT, right, i, in, 1, MPI_INT, left, i, WORLD, IGNORE);
        }
    }
    if (rank == 0)
        printf("%d\n", in[0]);
}

int main(int argc, char **argv)
{
    static const struct choice programs[] = {
        CHOICE(ring),        CHOICE(eventually), CHOICE(steered), CHOICE(facing),
        CHOICE(requests),    CHOICE(wildcard),   CHOICE(halves),  CHOICE(polling),
        CHOICE(slow),        CHOICE(hopeful),    CHOICE(served),  CHOICE(threaded),
        CHOICE(crash),       CHOICE(killed),     CHOICE(quits),   CHOICE(aborts),
        CHOICE(collectives), CHOICE(roots),      CHOICE(tags),    CHOICE(peers),
        CHOICE(unreceived),  CHOICE(forgotten),  CHOICE(unusual), {0}};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    run_twin(programs, argc, argv);
    MPI_Finalize();
    return 0;
}
