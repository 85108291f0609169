#include "tools/trace/distributed/transport.h"

#include <mpi.h>
#include <stddef.h>

static const char *version(void)
{
    static char words[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(words, &length);
    return words;
}

static void join(int *rank, int *size)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
    *size = level >= MPI_THREAD_SERIALIZED ? *size : 1;
}

static void leave(void)
{
    MPI_Finalize();
}

/* A request is a pointer in Open MPI and a number in MPICH. */
union request {
    MPI_Request own;
    void *handle;
};
_Static_assert(sizeof(union request) == sizeof(void *), "a request must fit into a pointer");

static void *start_send(int to, int tag, const void *data, int bytes)
{
    union request request = {.handle = NULL};
    MPI_Isend(data, bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request.own);
    return request.handle;
}

static bool finish_send(void *handle)
{
    union request request = {.handle = handle};
    int is_done;
    MPI_Test(&request.own, &is_done, MPI_STATUS_IGNORE);
    return is_done;
}

static bool probe(int from, int tag, int *bytes)
{
    int has_arrived;
    MPI_Status status;
    MPI_Iprobe(from, tag, MPI_COMM_WORLD, &has_arrived, &status);
    if (has_arrived)
        MPI_Get_count(&status, MPI_BYTE, bytes);
    return has_arrived;
}

static void receive(int from, int tag, void *data, int bytes)
{
    MPI_Recv(data, bytes, MPI_BYTE, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

__attribute__((visibility("default"))) const struct transport warptrace_transport = {
    version, join, leave, start_send, finish_send, probe, receive};
