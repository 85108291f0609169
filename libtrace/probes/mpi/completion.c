/* The wrappers of the calls that wait for requests, test requests, or probe for messages.
 *
 * MPI overwrites the handle of a finished request, so the handles are saved first. If the program
 * ignores the statuses, we pass our own, to learn the source, the tag and the size of each
 * message. */
#include <stdlib.h>
#include <string.h>

#include "libtrace/probes/mpi/probe.h"

#define ON_STACK 32 /* requests; a larger batch takes one allocation */

struct batch {
    const char *name;
    const struct origin *origin;
    unsigned claimed;
    bool is_poll;
    int count;
    const MPI_Request *variables; /* the program's own array of handles */
    MPI_Request *saved;
    MPI_Status *statuses;
    void *allocated;
    MPI_Request saved_on_stack[ON_STACK];
    MPI_Status statuses_on_stack[ON_STACK];
};

static void batch_release(struct batch *batch)
{
    call_unwound(&batch->claimed);
    free(batch->allocated);
}

#define BATCH __attribute__((cleanup(batch_release))) struct batch

enum mode {
    WAIT,
    POLL,
    PROBE /* waits, and leaves call_enter to the wrapper */
};

/* `statuses` is NULL if the program ignores them. Returns false if the call is not to be
 * recorded. */
static bool batch_begin(struct batch *batch, const char *name, const struct origin *origin,
                        enum mode mode, int count, const MPI_Request *requests,
                        MPI_Status *statuses)
{
    batch->claimed = 0;
    batch->allocated = NULL;
    if (count < 0 || (count > 0 && !requests))
        return false;
    batch->saved = batch->saved_on_stack;
    batch->statuses = batch->statuses_on_stack;
    if (count > ON_STACK) {
        batch->allocated = malloc(count * (sizeof(MPI_Status) + sizeof(MPI_Request)));
        if (!batch->allocated) {
            warptrace_dropped(1);
            return false;
        }
        batch->saved = batch->allocated;
        batch->statuses = (MPI_Status *)(batch->saved + count);
    }
    batch->claimed = call_claim(origin);
    if (!batch->claimed)
        return false;
    if (statuses)
        batch->statuses = statuses;
    if (count > 0)
        memcpy(batch->saved, requests, count * sizeof(MPI_Request));
    batch->name = name;
    batch->origin = origin;
    batch->is_poll = mode == POLL;
    batch->count = count;
    batch->variables = requests;
    if (mode == WAIT) {
        call_enter(name);
        requests_await(requests, count);
    }
    return true;
}

static bool is_inactive(const struct batch *batch, int index)
{
    const MPI_Status *status = &batch->statuses[index];
    return batch->saved[index] == MPI_REQUEST_NULL ||
           (batch->variables[index] != MPI_REQUEST_NULL && status->MPI_SOURCE == MPI_ANY_SOURCE &&
            status->MPI_TAG == MPI_ANY_TAG && inactive_has(batch->saved[index]));
}

/* A test of null or inactive requests succeeds with empty statuses, but nothing has happened. */
static bool has_only_inactive_requests(const struct batch *batch)
{
    for (int i = 0; i < batch->count; i++)
        if (!is_inactive(batch, i))
            return false;
    return batch->count > 0;
}

/* `done` requests have finished. `indices` lists them; if it is NULL, they are the first ones. */
static int batch_end(struct batch *batch, int result, int done, const int *indices)
{
    if (batch->is_poll && result == MPI_SUCCESS &&
        (done <= 0 || (!indices && has_only_inactive_requests(batch))))
        return poll_leave(batch->name, batch->origin);
    if (batch->is_poll)
        call_enter(batch->name);
    for (int i = 0; i < done; i++) {
        int index = indices ? indices[i] : i;
        bool failed = result != MPI_SUCCESS && batch->statuses[i].MPI_ERROR != MPI_SUCCESS;
        if (failed || index < 0 || index >= batch->count || batch->saved[index] == MPI_REQUEST_NULL)
            continue;
        message_done(HANDLE(batch->saved[index]), &batch->variables[index], &batch->statuses[i]);
        if (batch->variables[index] != MPI_REQUEST_NULL)
            inactive_add(batch->saved[index]);
        batch->saved[index] = MPI_REQUEST_NULL;
    }
    /* MPI also frees a request that has failed, such as a receive whose buffer was too small. */
    for (int i = 0; result != MPI_SUCCESS && i < batch->count; i++)
        if (batch->saved[i] != MPI_REQUEST_NULL && batch->variables[i] == MPI_REQUEST_NULL)
            requests_note(REQUEST_FREED, &batch->saved[i], 1);
    return call_leave(result);
}

#define GIVEN(status) ((status) == MPI_STATUS_IGNORE ? NULL : (status))
#define ALL_GIVEN(statuses) ((statuses) == MPI_STATUSES_IGNORE ? NULL : (statuses))

/* A call's outputs mean something only if it succeeded. */
#define IF_OK(value) (result == MPI_SUCCESS ? (value) : 0)

/* A call on many requests may fail for some of them. Each status then has its own error code. */
#define IF_ANY_OK(value) (result == MPI_SUCCESS || result == MPI_ERR_IN_STATUS ? (value) : 0)

int wrap_Wait(const struct origin *origin, MPI_Request *request, MPI_Status *status)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Wait", origin, WAIT, 1, request, GIVEN(status)))
        return NEXT(Wait)(request, status);
    int result = NEXT(Wait)(request, batch.statuses);
    return batch_end(&batch, result, IF_OK(1), NULL);
}

int wrap_Waitall(const struct origin *origin, int count, MPI_Request *requests,
                 MPI_Status *statuses)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Waitall", origin, WAIT, count, requests, ALL_GIVEN(statuses)))
        return NEXT(Waitall)(count, requests, statuses);
    int result = NEXT(Waitall)(count, requests, batch.statuses);
    return batch_end(&batch, result, IF_ANY_OK(count), NULL);
}

int wrap_Waitany(const struct origin *origin, int count, MPI_Request *requests, int *index,
                 MPI_Status *status)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Waitany", origin, WAIT, count, requests, GIVEN(status)))
        return NEXT(Waitany)(count, requests, index, status);
    int result = NEXT(Waitany)(count, requests, index, batch.statuses);
    return batch_end(&batch, result, IF_OK(1), index);
}

int wrap_Waitsome(const struct origin *origin, int count, MPI_Request *requests, int *done,
                  int *indices, MPI_Status *statuses)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Waitsome", origin, WAIT, count, requests, ALL_GIVEN(statuses)))
        return NEXT(Waitsome)(count, requests, done, indices, statuses);
    int result = NEXT(Waitsome)(count, requests, done, indices, batch.statuses);
    return batch_end(&batch, result, IF_ANY_OK(*done), indices);
}

int wrap_Test(const struct origin *origin, MPI_Request *request, int *found, MPI_Status *status)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Test", origin, POLL, 1, request, GIVEN(status)))
        return NEXT(Test)(request, found, status);
    int result = NEXT(Test)(request, found, batch.statuses);
    return batch_end(&batch, result, IF_OK(*found != 0), NULL);
}

int wrap_Testall(const struct origin *origin, int count, MPI_Request *requests, int *found,
                 MPI_Status *statuses)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Testall", origin, POLL, count, requests, ALL_GIVEN(statuses)))
        return NEXT(Testall)(count, requests, found, statuses);
    int result = NEXT(Testall)(count, requests, found, batch.statuses);
    return batch_end(&batch, result, IF_ANY_OK(*found ? count : 0), NULL);
}

int wrap_Testany(const struct origin *origin, int count, MPI_Request *requests, int *index,
                 int *found, MPI_Status *status)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Testany", origin, POLL, count, requests, GIVEN(status)))
        return NEXT(Testany)(count, requests, index, found, status);
    int result = NEXT(Testany)(count, requests, index, found, batch.statuses);
    return batch_end(&batch, result, IF_OK(*found && *index != MPI_UNDEFINED), index);
}

int wrap_Testsome(const struct origin *origin, int count, MPI_Request *requests, int *done,
                  int *indices, MPI_Status *statuses)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Testsome", origin, POLL, count, requests, ALL_GIVEN(statuses)))
        return NEXT(Testsome)(count, requests, done, indices, statuses);
    int result = NEXT(Testsome)(count, requests, done, indices, batch.statuses);
    return batch_end(&batch, result, IF_ANY_OK(*done), indices);
}

int wrap_Request_get_status(const struct origin *origin, MPI_Request request, int *found,
                            MPI_Status *status)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Request_get_status", origin, POLL, 1, &request, GIVEN(status)))
        return NEXT(Request_get_status)(request, found, status);
    int result = NEXT(Request_get_status)(request, found, batch.statuses);
    return batch_end(&batch, result, IF_OK(*found != 0), NULL);
}

int wrap_Parrived(const struct origin *origin, MPI_Request request, int partition, int *found)
{
    BATCH batch;
    bool is_recorded = batch_begin(&batch, "MPI_Parrived", origin, POLL, 0, NULL, NULL);
    int result = NEXT_AS(MPI_Request, int, int *)(request, partition, found);
    return is_recorded ? batch_end(&batch, result, IF_OK(*found != 0), NULL) : result;
}

int wrap_Iprobe(const struct origin *origin, int peer, int tag, MPI_Comm comm, int *found,
                MPI_Status *status)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Iprobe", origin, POLL, 0, NULL, NULL))
        return NEXT(Iprobe)(peer, tag, comm, found, status);
    int result = NEXT(Iprobe)(peer, tag, comm, found, status);
    return batch_end(&batch, result, IF_OK(*found != 0), NULL);
}

int wrap_Mprobe(const struct origin *origin, int peer, int tag, MPI_Comm comm, MPI_Message *message,
                MPI_Status *status)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Mprobe", origin, PROBE, 0, NULL, NULL))
        return NEXT(Mprobe)(peer, tag, comm, message, status);
    post_message(POST_PROBE, NULL, 0, MPI_BYTE, peer, tag, comm);
    call_enter(batch.name);
    int result = NEXT(Mprobe)(peer, tag, comm, message, status);
    if (result == MPI_SUCCESS)
        matched_remember(*message, comm);
    return batch_end(&batch, result, 0, NULL);
}

int wrap_Improbe(const struct origin *origin, int peer, int tag, MPI_Comm comm, int *found,
                 MPI_Message *message, MPI_Status *status)
{
    BATCH batch;
    if (!batch_begin(&batch, "MPI_Improbe", origin, POLL, 0, NULL, NULL))
        return NEXT(Improbe)(peer, tag, comm, found, message, status);
    int result = NEXT(Improbe)(peer, tag, comm, found, message, status);
    if (IF_OK(*found))
        matched_remember(*message, comm);
    return batch_end(&batch, result, IF_OK(*found != 0), NULL);
}
