/* Corners of MPI, of which the argument names one. Needs three ranks. */
#include <dlfcn.h>
#include <mpi.h>

#include "tests/workloads/expect.h"

#define WORLD MPI_COMM_WORLD
#define GIB (1 << 30)
#define MESSAGES "SELECT rank, direction, peer, bytes FROM mpi_messages WHERE tag = "
#define COLLECTIVES "SELECT rank, root, bytes FROM mpi_collectives WHERE name = "

static int rank;
static int data[64];

/* Rank 0 is one group, and ranks 1 and 2 the other. */
static void intercommunicator(void)
{
    MPI_Comm own;
    MPI_Comm both;
    MPI_Comm_split(WORLD, rank == 0, rank, &own);
    MPI_Intercomm_create(own, 0, WORLD, rank == 0, 1, &both);
    MPI_Bcast(data, 2, MPI_INT, rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, both);
    MPI_Scatter(data, 3, MPI_INT, data + 8, 3, MPI_INT, rank == 0 ? MPI_ROOT : 0, both);
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, 1, 2, both);
    if (rank == 2)
        MPI_Recv(data, 8, MPI_INT, MPI_ANY_SOURCE, 2, both, MPI_STATUS_IGNORE);
    EXPECT("0|send|2|4;2|recv|0|4", MESSAGES "2 ORDER BY rank");
    EXPECT("0|2|0;1||0;2||8", COLLECTIVES "'MPI_Bcast' ORDER BY rank");
    EXPECT("0||24;1|0|0;2|0|0", COLLECTIVES "'MPI_Scatter' ORDER BY rank");
    EXPECT("1", "SELECT count(DISTINCT comm) FROM mpi_collectives WHERE name = 'MPI_Bcast'");
}

/* Nothing is ever sent to this receive, so it needs no memory. */
static void over_4_gib(void)
{
    MPI_Datatype gib;
    MPI_Request request;
    MPI_Type_contiguous(GIB, MPI_BYTE, &gib);
    MPI_Type_commit(&gib);
    MPI_Irecv(data, 5, gib, rank, 3, WORLD, &request);
    EXPECT("5368709120", "SELECT bytes FROM mpi_pending WHERE rank = %d", rank);
}

/* The program learns as mpi4py does whether the library has MPI 4's calls with 64-bit counts. */
int MPI_Bcast_c(void *buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm)
    __attribute__((weak));

static void large_counts(void)
{
    REQUIRE(!MPI_Bcast_c == (MPI_VERSION < 4));
    EXPECT("3", "SELECT count(*) FROM mpi_calls WHERE name = 'MPI_Init'");
#if MPI_VERSION >= 4
    MPI_Request request;
    int line;
    data[0] = rank;
    AT(line, MPI_Bcast_c(data, 2, MPI_INT, 1, WORLD));
    REQUIRE(data[0] == 1);
    PMPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, (MPI_Count[]){1, 2, 3},
                      (MPI_Aint[]){0, 1, 3}, MPI_INT, WORLD);
    MPI_Scatterv_c(data, (MPI_Count[]){1, 2, 3}, (MPI_Aint[]){0, 1, 3}, MPI_INT, data + 8, rank + 1,
                   MPI_INT, 2, WORLD);
    if (rank == 0)
        MPI_Send_c(data, 3, MPI_INT, 1, 4, WORLD);
    if (rank == 1)
        MPI_Recv_c(data, 8, MPI_INT, 0, 4, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv_c(data, (MPI_Count)5 * GIB, MPI_BYTE, rank, 5, WORLD, &request);
    EXPECT("%d", "SELECT DISTINCT line FROM mpi_calls WHERE name = 'MPI_Bcast'", line);
    EXPECT("0||4;1||8;2||12", COLLECTIVES "'MPI_Allgatherv' ORDER BY rank");
    EXPECT("0|2|0;1|2|0;2|2|24", COLLECTIVES "'MPI_Scatterv' ORDER BY rank");
    EXPECT("0|send|1|12;1|recv|0|12", MESSAGES "4 ORDER BY rank");
    EXPECT("5368709120", "SELECT bytes FROM mpi_pending WHERE rank = %d", rank);
#endif
}

/* A library that is loaded late, as Python's modules are, takes from the same small room for
 * thread-local variables as the probe. */
static void after_libgomp(void)
{
    MPI_Barrier(WORLD);
    EXPECT("3", "SELECT count(*) FROM mpi_calls WHERE name = 'MPI_Barrier'");
}

static void many_calls(void)
{
    for (int i = 0; rank == 0 && i < 400000; i++)
        MPI_Sendrecv(data, 1, MPI_INT, 0, 0, data + 8, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    EXPECT("800000", "SELECT count(*) FROM mpi_messages");
}

static void late_library(void)
{
    void (*run)(void);
    *(void **)&run = dlsym(dlopen("./late.so", RTLD_NOW), "broadcast");
    REQUIRE(run);
    run();
    EXPECT("0|0|4;1|0|0;2|0|0", COLLECTIVES "'MPI_Bcast' ORDER BY rank");
}

/* Non-blocking collectives on different communicators may start in any order. */
static void crossed_duplicates(void)
{
    MPI_Comm parents[2];
    MPI_Comm made[2];
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &parents[0]);
    MPI_Comm_dup(WORLD, &parents[1]);
    for (int i = 0; i < 2; i++)
        MPI_Comm_idup(parents[(i + rank) % 2], &made[(i + rank) % 2], &requests[i]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(made[0]);
    MPI_Bcast(data, 1, MPI_INT, 0, made[1]);
    EXPECT("1", "SELECT count(DISTINCT comm) FROM mpi_collectives WHERE name = 'MPI_Barrier'");
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "after_libgomp") == 0)
        REQUIRE(dlopen("libgomp.so.1", RTLD_NOW));
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    run_choice((struct choice[]){CHOICE(intercommunicator),
                                 CHOICE(over_4_gib),
                                 CHOICE(large_counts),
                                 CHOICE(after_libgomp),
                                 CHOICE(late_library),
                                 CHOICE(many_calls),
                                 CHOICE(crossed_duplicates),
                                 {0}},
               argv[1]);
    MPI_Finalize();
    return 0;
}
