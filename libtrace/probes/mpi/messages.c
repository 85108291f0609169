/* Records what MPI calls send, offer to receive and complete. */
#include <stdatomic.h>

#include "libtrace/core/base/memcheck.h"
#include "libtrace/probes/mpi/probe.h"

#define AWAITS_PER_RECORD 128
#define MATCHED_LIMIT 256 /* probed messages that wait for their receive at one time */

static struct {
    pthread_mutex_t lock;
    unsigned next;
    struct matched {
        uint64_t message;
        int64_t comm;
    } slots[MATCHED_LIMIT];
} matched = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The program's own call will report a null datatype. With a count of 0, the datatype may be any
 * value. */
uint64_t bytes_of(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count <= 0 || type == MPI_DATATYPE_NULL || !type)
        return 0;
    PMPI_Type_size_x(type, &size);
    return size > 0 ? (uint64_t)size * (uint64_t)count : 0;
}

static struct mpi_post post_of(enum post_kind kind, int64_t comm, const void *buffer,
                               uint64_t bytes, int peer, int tag)
{
    return (struct mpi_post){.kind = kind,
                             .comm = comm,
                             .bytes = bytes,
                             .buffer = (uintptr_t)buffer,
                             .peer = peer >= 0 ? peer : PEER_ANY,
                             .tag = tag >= 0 ? tag : TAG_ANY};
}

void post_message(enum post_kind kind, const void *buffer, MPI_Count count, MPI_Datatype type,
                  int peer, int tag, MPI_Comm comm)
{
    if (peer != MPI_PROC_NULL)
        call_post(post_of(kind, comm_id(comm), buffer, bytes_of(count, type), peer, tag));
}

void post_persistent(enum post_kind kind, const void *buffer, MPI_Count count, MPI_Datatype type,
                     int peer, int tag, MPI_Comm comm, MPI_Request request)
{
    struct mpi_persistent_record record = {now_ns(), HANDLE(request),
                                           post_of(peer == MPI_PROC_NULL ? POST_NOTHING : kind,
                                                   comm_id(comm), buffer, bytes_of(count, type),
                                                   peer, tag)};
    EMIT(RECORD_MPI_PERSISTENT, &record);
}

/* MPI_BOTTOM is a null pointer too, but its datatype holds addresses. */
void post_if_null(const void *buffer, MPI_Count count, MPI_Datatype type, int peer)
{
    MPI_Count first = 0;
    MPI_Count extent = 0;
    const uint64_t bytes = buffer || peer == MPI_PROC_NULL ? 0 : bytes_of(count, type);
    if (bytes && PMPI_Type_get_true_extent_x(type, &first, &extent) == MPI_SUCCESS && first == 0)
        call_post(post_of(POST_NULL_BUFFER, COMM_NONE, NULL, bytes, PEER_ANY, TAG_ANY));
}

void post_collective(MPI_Comm comm, int root, uint64_t bytes, uint64_t expected)
{
    struct mpi_post post = post_of(POST_COLLECTIVE, comm_id(comm), NULL, bytes, root,
                                   expected < INT32_MAX ? (int)expected + 1 : TAG_ANY);
    post.ordinal = comm_count_collective(comm);
    call_post(post);
}

/* Ranks may start their persistent collectives in different orders. So each persistent collective
 * gets a communicator id of its own, on which its starts are counted. */
void post_persistent_collective(MPI_Comm comm, uint64_t bytes, MPI_Request request)
{
    const struct mpi_post *making = call_last_post();
    struct mpi_persistent_record record = {
        now_ns(), HANDLE(request),
        post_of(POST_COLLECTIVE, comm_derive_id(comm, making), NULL, bytes, making->peer, TAG_ANY)};
    EMIT(RECORD_MPI_PERSISTENT, &record);
}

void matched_remember(MPI_Message message, MPI_Comm comm)
{
    struct matched entry = {HANDLE(message), comm_id(comm)};
    if (message == MPI_MESSAGE_NO_PROC)
        return;
    pthread_mutex_lock(&matched.lock);
    for (unsigned tries = 0; tries < MATCHED_LIMIT && matched.slots[matched.next].message; tries++)
        matched.next = (matched.next + 1) % MATCHED_LIMIT;
    matched.slots[matched.next] = entry;
    pthread_mutex_unlock(&matched.lock);
}

void post_matched(const void *buffer, MPI_Count count, MPI_Datatype type,
                  const MPI_Message *message)
{
    if (!message || *message == MPI_MESSAGE_NO_PROC)
        return;
    int64_t comm = COMM_NONE;
    pthread_mutex_lock(&matched.lock);
    for (unsigned i = 0; i < MATCHED_LIMIT && comm == COMM_NONE; i++) {
        if (matched.slots[i].message == HANDLE(*message)) {
            comm = matched.slots[i].comm;
            matched.slots[i].message = 0;
        }
    }
    pthread_mutex_unlock(&matched.lock);
    call_post(post_of(POST_RECV, comm, buffer, bytes_of(count, type), PEER_ANY, TAG_ANY));
}

/* Returns false outside the window. The next call inside the window records that requests were
 * missed. */
static bool follows_requests(void)
{
    static atomic_bool has_missed_some;
    if (!call_is_in_window())
        has_missed_some = true;
    else if (has_missed_some && atomic_exchange(&has_missed_some, false))
        EMIT(RECORD_MPI_REQUEST, &(struct mpi_request_record){.kind = REQUESTS_UNSEEN});
    return call_is_in_window();
}

void requests_note(enum request_kind kind, const MPI_Request *requests, int count)
{
    for (int i = 0; requests && kind == REQUEST_STARTED && i < count; i++)
        inactive_remove(requests[i]);
    for (int i = 0; requests && i < count && follows_requests(); i++) {
        struct mpi_request_record record = {HANDLE(requests[i]), kind,
                                            (uint32_t)(uintptr_t)&requests[i]};
        EMIT(RECORD_MPI_REQUEST, &record);
    }
}

void requests_await(const MPI_Request *requests, int count)
{
    for (int first = 0; first < count && call_is_in_window(); first += AWAITS_PER_RECORD) {
        uint64_t handles[AWAITS_PER_RECORD];
        size_t active = 0;
        for (int i = first; i < count && i - first < AWAITS_PER_RECORD; i++)
            if (requests[i] != MPI_REQUEST_NULL)
                handles[active++] = HANDLE(requests[i]);
        warptrace_emit(RECORD_MPI_AWAITS, "", 0, handles, active * sizeof *handles);
    }
}

void message_done(uint64_t handle, const MPI_Request *variable, const MPI_Status *status)
{
    if (!(handle ? follows_requests() : call_is_in_window()))
        return;
    MPI_Count bytes = 0;
    int cancelled = 0;
    MARK_DEFINED(status, sizeof *status); /* MPI leaves most of a send's status unset */
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    const struct mpi_post *post = handle ? NULL : call_last_post();
    if (post && post->kind == POST_RECV && post->peer == status->MPI_SOURCE &&
        post->tag == status->MPI_TAG && post->bytes == (uint64_t)bytes)
        return;
    PMPI_Test_cancelled(status, &cancelled);
    struct mpi_done_record record = {.handle = handle,
                                     .bytes = bytes > 0 ? (uint64_t)bytes : 0,
                                     .source = status->MPI_SOURCE,
                                     .tag = status->MPI_TAG,
                                     .cancelled = cancelled != 0,
                                     .variable = (uint32_t)(uintptr_t)variable};
    EMIT(RECORD_MPI_DONE, &record);
}
