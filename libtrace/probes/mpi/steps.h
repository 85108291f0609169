/* The macros that the regular rows of calls.def consist of. They use the parameter names of the
 * row. */
#ifndef WARPTRACE_PROBES_MPI_STEPS_H
#define WARPTRACE_PROBES_MPI_STEPS_H

#include "libtrace/probes/mpi/probe.h"

struct counts { /* an array of int, or of MPI_Count in a call with large counts */
    const void *array;
    size_t width;
};

#define COUNTS(array) ((struct counts){array, sizeof *(array)})

static inline MPI_Count count_at(struct counts counts, int index)
{
    return counts.width == sizeof(int) ? ((const int *)counts.array)[index]
                                       : ((const MPI_Count *)counts.array)[index];
}

static inline uint64_t bytes_of_all(struct counts counts, int length, MPI_Datatype type)
{
    MPI_Count elements = 0;
    for (int i = 0; counts.array && i < length; i++)
        elements += count_at(counts, i) > 0 ? count_at(counts, i) : 0;
    return bytes_of(elements, type);
}

static inline uint64_t bytes_of_each(struct counts counts, int length, const MPI_Datatype *types)
{
    uint64_t bytes = 0;
    for (int i = 0; counts.array && types && i < length; i++)
        bytes += bytes_of(count_at(counts, i), types[i]);
    return bytes;
}

/* MPICH and the libraries made from it leave the status of MPI_Isendrecv unset. */
#ifdef MPICH_VERSION
#define EXCHANGING requests_note(REQUEST_WITHOUT_STATUS, request, 1)
#else
#define EXCHANGING ACTIVE
#endif

#define NOTHING (void)0
#define SEND post_message(POST_SEND, buffer, count, type, peer, tag, comm)
#define RECV post_message(POST_RECV, buffer, count, type, peer, tag, comm)
#define PROBE post_message(POST_PROBE, NULL, 0, MPI_BYTE, peer, tag, comm)
#define MATCHED post_matched(buffer, count, type, message)
#define OWN_STATUS         \
    MPI_Status own_status; \
    status = status == MPI_STATUS_IGNORE ? &own_status : status
#define RECEIVED message_done(0, NULL, status)
#define ACTIVE requests_note(REQUEST_ACTIVE, request, 1)
#define PERSISTENT(kind) post_persistent(kind, buffer, count, type, peer, tag, comm, *request)
#define POST_EXPECTING(root, bytes, expected)                   \
    post_collective(comm, root, IS_NO_COMM(comm) ? 0 : (bytes), \
                    IS_NO_COMM(comm) ? NO_BYTES : (expected))
#define POST(root, bytes) POST_EXPECTING(root, bytes, NO_BYTES)
#define IS_ROOT comm_is_root(comm, root)
#define OWN_ROOM (rooms ? rooms[comm_rank(comm)] : 0)
#define SAVE_REQUEST MPI_Request saved = request ? *request : MPI_REQUEST_NULL
#define FREED requests_note(REQUEST_FREED, &saved, 1)
#define CANCELLED requests_note(REQUEST_CANCELLED, request, 1)
#define READY requests_note(REQUEST_READY, &request, 1)
#define CREATED comm_name_by_origin(*created, call_last_post())
#define MADE(object) object_created(HANDLE(*(object)), comm)
#define POST_ON(object) post_object_collective(HANDLE(object))
#define WAIT_ON(window) post_window_wait(HANDLE(window))
#define ACCESS post_if_null(buffer, count, type, peer)
#define RESERVED (comm_reserve_id(comm, *created, call_last_post()), ACTIVE)

/* Defines `function`, which records its call as MPI_name. */
#define WRAPPER(function, name, parameters, arguments, before, after) \
    static int function(AFTER_ORIGIN parameters)                      \
    {                                                                 \
        CLAIM claimed = call_claim(origin);                           \
        if (!claimed)                                                 \
            return NEXT_AS parameters arguments;                      \
        before;                                                       \
        call_enter("MPI_" #name);                                     \
        int result = NEXT_AS parameters arguments;                    \
        if (result == MPI_SUCCESS)                                    \
            after;                                                    \
        return call_leave(result);                                    \
    }

#endif
