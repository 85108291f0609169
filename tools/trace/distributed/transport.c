#include "tools/trace/distributed/transport.h"

#include <mpi.h>
#include <stdint.h>

#define PIECE_BYTES (1 << 28) /* MPI's counts are of type int. */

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

static int piece_of(size_t bytes)
{
    return bytes < PIECE_BYTES ? (int)bytes : PIECE_BYTES;
}

static void send_to(int to, const void *data, size_t bytes)
{
    const uint64_t length = bytes;
    MPI_Send(&length, 1, MPI_UINT64_T, to, 0, MPI_COMM_WORLD);
    for (size_t at = 0; at < bytes; at += PIECE_BYTES)
        MPI_Send((const char *)data + at, piece_of(bytes - at), MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

static bool probe(int from, size_t *bytes)
{
    int has_arrived;
    uint64_t length = 0;
    MPI_Iprobe(from, 0, MPI_COMM_WORLD, &has_arrived, MPI_STATUS_IGNORE);
    if (has_arrived)
        MPI_Recv(&length, 1, MPI_UINT64_T, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    *bytes = length;
    return has_arrived;
}

static void receive(int from, void *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += PIECE_BYTES)
        MPI_Recv((char *)data + at, piece_of(bytes - at), MPI_BYTE, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

__attribute__((visibility("default")))
const struct transport warptrace_transport = {version, join, leave, send_to, probe, receive};
