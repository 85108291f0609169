/* Correct programs that call MPI from its callbacks. The argument names one. Needs two ranks. */
#include <mpi.h>

#include "tests/workloads/expect.h"

#define WORLD MPI_COMM_WORLD
#define MESSAGES "SELECT rank, direction, peer FROM mpi_messages ORDER BY 1, 2"
#define EXCHANGED "0|recv|1;0|send|1;1|recv|0;1|send|0"
#define CALLS                                                                          \
    "SELECT name FROM mpi_calls WHERE rank = 0 AND end_ns NOTNULL AND result NOTNULL " \
    "AND name <> 'MPI_Init' ORDER BY start_ns"

static int rank;
static int received;
static MPI_Request last;

static void begin_exchange(MPI_Comm comm)
{
    MPI_Irecv(&received, 1, MPI_INT, !rank, 0, comm, &last);
    MPI_Send(&rank, 1, MPI_INT, !rank, 0, comm);
}

/* With optimisation this is a jump, so the call seems to come from the library. */
static int end_exchange(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Wait(&last, MPI_STATUS_IGNORE);
}

static void attach(MPI_Comm comm, MPI_Comm_copy_attr_function *copy,
                   MPI_Comm_delete_attr_function *delete, void *value)
{
    int key;
    MPI_Comm_create_keyval(copy, delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, value);
}

static void at_finalize(void)
{
    attach(MPI_COMM_SELF, MPI_COMM_NULL_COPY_FN, end_exchange, NULL);
    begin_exchange(WORLD);
    EXPECT(EXCHANGED, MESSAGES);
    EXPECT("MPI_Irecv;MPI_Send;MPI_Wait;MPI_Finalize", CALLS);
    EXPECT("main", "SELECT DISTINCT function FROM mpi_calls WHERE name = 'MPI_Finalize'");
}

static MPI_Comm inner;

static int copy_inner(MPI_Comm comm, int key, void *state, void *value, void *copy, int *has_copy)
{
    (void)comm, (void)key, (void)state;
    *(void **)copy = value;
    *has_copy = 1;
    return MPI_Comm_dup(*(MPI_Comm *)value, &inner);
}

/* As a library does that keeps a communicator of its own beside the user's. */
static void at_dup_and_free(void)
{
    static MPI_Comm first;
    MPI_Comm user;
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_dup(WORLD, &user);
    attach(user, copy_inner, end_exchange, &first);
    MPI_Comm_dup(user, &copy);
    begin_exchange(inner);
    MPI_Comm_free(&copy);
    REQUIRE(received == !rank);
    EXPECT(EXCHANGED, MESSAGES);
    EXPECT("MPI_Comm_dup;MPI_Comm_dup;MPI_Comm_dup;MPI_Comm_dup;MPI_Irecv;MPI_Send;MPI_Comm_free;"
           "MPI_Wait;MPI_Finalize",
           CALLS);
    EXPECT("1", "SELECT count(DISTINCT comm) FROM mpi_messages");
    EXPECT("4", "SELECT count(DISTINCT comm) FROM mpi_comms");
    EXPECT("", "SELECT module FROM frames WHERE module LIKE '%%warptrace%%.so'");
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int release(void *state)
{
    return MPI_Wait(state, MPI_STATUS_IGNORE);
}

static int cancel(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

static void in_a_generalized_request(void)
{
    MPI_Request request;
    begin_exchange(WORLD);
    MPI_Grequest_start(query, release, cancel, &last, &request);
    MPI_Grequest_complete(request);
    for (int is_done = 0; !is_done;)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    EXPECT(EXCHANGED, MESSAGES);
    EXPECT("MPI_Irecv;MPI_Send;MPI_Test;MPI_Wait;MPI_Finalize", CALLS);
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type
static void on_error(MPI_Comm *comm, int *code, ...)
{
    (void)code;
    MPI_Barrier(*comm);
}

static void in_an_error_handler(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    REQUIRE(MPI_Send(&rank, 1, MPI_INT, 2, 0, WORLD) != MPI_SUCCESS);
    EXPECT("MPI_Send;MPI_Barrier;MPI_Finalize", CALLS);
    EXPECT("MPI_Send", "SELECT DISTINCT name FROM mpi_calls WHERE result <> 0");
    EXPECT("", MESSAGES);
}

/* The calls that the library makes for a file are not the program's. */
static void none_in_file_calls(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "ranks", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof rank, &rank, 1, MPI_INT,
                          MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    EXPECT("MPI_File_open;MPI_File_write_at_all;MPI_File_close;MPI_Finalize", CALLS);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    run_choice((struct choice[]){CHOICE(at_finalize),
                                 CHOICE(at_dup_and_free),
                                 CHOICE(in_a_generalized_request),
                                 CHOICE(in_an_error_handler),
                                 CHOICE(none_in_file_calls),
                                 {0}},
               argv[1]);
    MPI_Finalize();
    return 0;
}
