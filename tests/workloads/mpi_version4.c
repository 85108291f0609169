/* The calls that MPI 4 added. The argument names a part. Needs two ranks.
 *
 * Open MPI 5 has these calls, though its MPI_VERSION is 3. */
#include <mpi.h>

#include "tests/workloads/expect.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5

#define WORLD MPI_COMM_WORLD
#define MESSAGES(tag) \
    "SELECT rank, direction, peer, bytes FROM mpi_messages WHERE tag = " #tag " ORDER BY 1, 2"
#define RANKS "SELECT rank, world_size FROM processes ORDER BY 1"

static int rank;
static int data[16];

static void wait_for(MPI_Request *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void exchanges(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Sendrecv(data, 1, MPI_INT, 1, 1, data + 8, 2, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Isendrecv(data, 2, MPI_INT, 0, 1, data + 8, 1, MPI_INT, 0, 1, WORLD, &request);
        wait_for(&request);
    }
    EXPECT("0|recv|1|8;0|send|1|4;1|recv|0|4;1|send|0|8", MESSAGES(1));
    data[0] = rank;
    MPI_Isendrecv_replace(data, 3, MPI_INT, !rank, 2, !rank, 2, WORLD, &request);
    wait_for(&request);
    REQUIRE(data[0] == !rank);
    EXPECT("0|recv|1|12;0|send|1|12;1|recv|0|12;1|send|0|12", MESSAGES(2));
    MPI_Isendrecv(data, 1, MPI_INT, rank ? 0 : MPI_PROC_NULL, 3, data + 8, 1, MPI_INT,
                  rank ? MPI_PROC_NULL : 1, 3, WORLD, &request);
    wait_for(&request);
    EXPECT("0|recv|1|4;1|send|0|4", MESSAGES(3));
}

/* Where the library does not name the source, the trace must not make one up. */
static void exchange_with_any(void)
{
    MPI_Request request;
    MPI_Isendrecv(data, 1, MPI_INT, !rank, 1, data + 8, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD,
                  &request);
    wait_for(&request);
    EXPECT("2", "SELECT count(*) FROM mpi_messages WHERE direction = 'recv' AND "
                "coalesce(peer, 1 - rank) = 1 - rank");
}

/* Non-blocking collectives on different communicators may start in any order, and the duplicates
 * may be used in any order. */
static void duplicates(void)
{
    MPI_Comm parents[2];
    MPI_Comm made[2];
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &parents[0]);
    MPI_Comm_dup(WORLD, &parents[1]);
    for (int i = 0; i < 2; i++)
        MPI_Comm_idup_with_info(parents[i ^ rank], MPI_INFO_NULL, &made[i ^ rank], &requests[i]);
    wait_for(&requests[0]);
    wait_for(&requests[1]);
    MPI_Irecv(data, 1, MPI_INT, !rank, 0, made[rank], requests);
    MPI_Send(data + 8, 1, MPI_INT, !rank, 0, made[!rank]);
    wait_for(requests);
    MPI_Barrier(made[0]);
    MPI_Bcast(data, 1, MPI_INT, 0, made[1]);
    EXPECT("2|1;2|1", "SELECT count(*), count(DISTINCT comm) FROM mpi_collectives "
                      "WHERE name IN ('MPI_Barrier', 'MPI_Bcast') GROUP BY name");
}

static void partitions(void)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(data, 4, 2, MPI_INT, 1, 5, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(data, 4, 2, MPI_INT, 0, 5, WORLD, MPI_INFO_NULL, &request);
    for (int round = 1; round <= 2; round++) {
        data[7] = rank == 0 ? round : 0;
        MPI_Start(&request);
        if (rank == 0) {
            MPI_Pready(0, request);
            MPI_Pready_list(1, (int[]){1}, request);
            MPI_Pready_range(2, 3, request);
        }
        for (int has_arrived = rank == 0; !has_arrived;)
            MPI_Parrived(request, 3, &has_arrived);
        wait_for(&request);
        REQUIRE(data[7] == round);
    }
    MPI_Request_free(&request);
    EXPECT("0|send|1|32;0|send|1|32;1|recv|0|32;1|recv|0|32", MESSAGES(5));
    EXPECT("MPI_Pready_range;MPI_Wait", "SELECT DISTINCT c.name FROM mpi_messages "
                                        "JOIN mpi_calls c USING (call_id) ORDER BY 1");
    EXPECT("1", "SELECT DISTINCT rank FROM mpi_calls WHERE name = 'MPI_Parrived'");
}

/* The ranks start them in different orders, and by different calls. */
static void persistent_collectives(void)
{
    MPI_Request requests[2];
    MPI_Allreduce_init(data, data + 4, 2, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(data + 8, 3, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 1; round <= 3; round++) {
        data[0] = round;
        if (rank == 0) {
            MPI_Startall(2, requests);
        } else {
            MPI_Start(&requests[1]);
            MPI_Start(&requests[0]);
        }
        wait_for(&requests[0]);
        wait_for(&requests[1]);
        REQUIRE(data[4] == 2 * round);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    EXPECT("|48|6|3;1|36|6|3", "SELECT root, sum(bytes), count(completion_call_id), max(ordinal) "
                               "FROM mpi_collectives WHERE name LIKE 'MPI_Start%%' "
                               "GROUP BY comm ORDER BY 1");
}

/* Faulty: rank 1 waits for a message in place of starting the collective. */
static void unstarted_collective(void)
{
    MPI_Request request;
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &request);
    if (rank == 1)
        MPI_Recv(data, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Start(&request);
    wait_for(&request);
}

static MPI_Comm comm_of(MPI_Session session, const char *tag)
{
    MPI_Group group;
    MPI_Group reversed;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Group_rank(group, &rank);
    MPI_Group_incl(group, 2, (int[]){1, 0}, &reversed);
    MPI_Comm_create_from_group(reversed, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&reversed);
    MPI_Group_free(&group);
    return comm;
}

/* World rank 0, which is rank 1 of the communicator, sends. */
static void use_session(int tag)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Comm comm = comm_of(session, "all");
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, 0, tag, comm);
    else
        MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

static void session_alone(void)
{
    use_session(1);
    EXPECT("0|2;1|2", RANKS);
    EXPECT("0|send|1|4;1|recv|0|4", MESSAGES(1));
    EXPECT("2|1", "SELECT count(*), count(DISTINCT comm) FROM mpi_collectives");
    EXPECT("", "SELECT text FROM notes");
}

static void session_in_session(void)
{
    MPI_Session outer;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &outer);
    use_session(1);
    MPI_Comm comm = comm_of(outer, "outer");
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&outer);
    EXPECT("0|send|1|4;1|recv|0|4", MESSAGES(1));
    EXPECT("4|2", "SELECT count(*), count(DISTINCT comm) FROM mpi_collectives");
}

static void session_after_session(void)
{
    use_session(1);
    use_session(2);
    EXPECT("0|send|1|4;1|recv|0|4", MESSAGES(2));
}

static void beside_a_session(void)
{
    use_session(1);
    MPI_Barrier(WORLD);
    EXPECT("0|send|1|4;1|recv|0|4", MESSAGES(1));
    EXPECT("4", "SELECT count(*) FROM mpi_calls WHERE name = 'MPI_Barrier'");
}

/* Faulty. */
static void session_left_open(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Barrier(comm_of(session, "all"));
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (strncmp(argv[1], "session_", strlen("session_")) == 0) {
        run_choice((struct choice[]){CHOICE(session_alone),
                                     CHOICE(session_in_session),
                                     CHOICE(session_after_session),
                                     CHOICE(session_left_open),
                                     {0}},
                   argv[1]);
        return 0;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    run_choice((struct choice[]){CHOICE(exchanges),
                                 CHOICE(exchange_with_any),
                                 CHOICE(duplicates),
                                 CHOICE(partitions),
                                 CHOICE(persistent_collectives),
                                 CHOICE(unstarted_collective),
                                 CHOICE(beside_a_session),
                                 {0}},
               argv[1]);
    MPI_Finalize();
    return 0;
}

#else

int main(void)
{
    return 77; /* skipped */
}

#endif
