/* The parts of the MPI probe.
 *
 * It records handles and local ranks as they are. Matching requests with their completion and
 * translating ranks is the importer's work, so threads share no table of requests. It asks MPI only
 * through PMPI_*, and sends no message of its own. */
#ifndef WARPTRACE_MPI_PROBE_H
#define WARPTRACE_MPI_PROBE_H

#include <mpi.h>

#include "libtrace/core/recorder.h"
#include "libtrace/mpi/dispatch.h"

/* Calls the function that the program meant. */
#define NEXT(name) ((__typeof__(MPI_##name) *)origin->next)

#define AFTER_ORIGIN(...) const struct origin *origin, __VA_ARGS__
#define IS_NO_COMM(comm) ((comm) == MPI_COMM_NULL || !(comm)) /* 0 if it was never set */
#define HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

/* calls.c: the entry and exit of a call */

/* False if this call is none of ours: MPI is not running, the probe does not listen, or the MPI
 * library itself is calling. Otherwise call_leave or poll_leave must follow. A claimed call outside
 * the recording window runs the same steps, and only what later calls need is kept. */
bool call_claim(void);
void call_post(struct mpi_post post); /* before call_enter */
void call_enter(const char *name);
int call_leave(int result);

/* The claimed call's last post, or NULL. */
const struct mpi_post *call_last_post(void);

bool call_is_in_window(void);

/* The cleanup of call_claim's result: ends the call if an error handler threw through it. */
void call_unwound(const bool *claimed);

/* Ends a claimed call that found nothing, in place of call_enter and call_leave. */
int poll_leave(const char *name, const struct origin *origin);

int wrap_Init(AFTER_ORIGIN(int *argc, char ***argv));
int wrap_Init_thread(AFTER_ORIGIN(int *argc, char ***argv, int required, int *provided));
int wrap_Finalize(const struct origin *origin);
int wrap_Pcontrol(AFTER_ORIGIN(int level, void *a, void *b, void *c, void *d, void *e));

/* comms.c: communicators */

void comms_start(void);

/* An id that all members agree on. The first call for a communicator records its members. */
int64_t comm_id(MPI_Comm comm);

/* Counts a collective call on the communicator, and returns the count. */
uint64_t comm_count_collective(MPI_Comm comm);

/* Gives a duplicate its id now, in the order that all members share, though it is not usable yet.
 */
void comm_promise(MPI_Comm parent, MPI_Comm duplicate);

int comm_neighbours(MPI_Comm comm); /* that this rank sends to in its topology */
int comm_rank(MPI_Comm comm);
int comm_size(MPI_Comm comm);
int comm_peers(MPI_Comm comm); /* the size of the remote group, if there is one */
bool comm_is_root(MPI_Comm comm, int root);

/* messages.c: what a call moves */

uint64_t bytes_of(MPI_Count count, MPI_Datatype type);

void post_message(enum post_kind kind, const void *buffer, MPI_Count count, MPI_Datatype type,
                  int peer, int tag, MPI_Comm comm);
void post_persistent(enum post_kind kind, const void *buffer, MPI_Count count, MPI_Datatype type,
                     int peer, int tag, MPI_Comm comm, MPI_Request request);
void post_collective(MPI_Comm comm, int root, uint64_t bytes);

/* Remembers the communicator of a probed message, for the receive that takes it. */
void matched_remember(MPI_Message message, MPI_Comm comm);
void post_matched(const void *buffer, MPI_Count count, MPI_Datatype type,
                  const MPI_Message *message);

void requests_note(enum request_kind kind, const MPI_Request *requests, int count);
void requests_await(const MPI_Request *requests, int count);

/* `variable` is where the program keeps the handle. Both are 0 for a blocking receive. */
void message_done(uint64_t handle, const MPI_Request *variable, const MPI_Status *status);

/* completion.c: the calls that wait or poll */

int wrap_Wait(AFTER_ORIGIN(MPI_Request *request, MPI_Status *status));
int wrap_Waitall(AFTER_ORIGIN(int count, MPI_Request *requests, MPI_Status *statuses));
int wrap_Waitany(AFTER_ORIGIN(int count, MPI_Request *requests, int *index, MPI_Status *status));
int wrap_Waitsome(AFTER_ORIGIN(int count, MPI_Request *requests, int *done, int *indices,
                               MPI_Status *statuses));
int wrap_Test(AFTER_ORIGIN(MPI_Request *request, int *found, MPI_Status *status));
int wrap_Testall(AFTER_ORIGIN(int count, MPI_Request *requests, int *found, MPI_Status *statuses));
int wrap_Testany(AFTER_ORIGIN(int count, MPI_Request *requests, int *index, int *found,
                              MPI_Status *status));
int wrap_Testsome(AFTER_ORIGIN(int count, MPI_Request *requests, int *done, int *indices,
                               MPI_Status *statuses));
int wrap_Request_get_status(AFTER_ORIGIN(MPI_Request request, int *found, MPI_Status *status));
int wrap_Iprobe(AFTER_ORIGIN(int peer, int tag, MPI_Comm comm, int *found, MPI_Status *status));
int wrap_Mprobe(AFTER_ORIGIN(int peer, int tag, MPI_Comm comm, MPI_Message *message,
                             MPI_Status *status));
int wrap_Improbe(AFTER_ORIGIN(int peer, int tag, MPI_Comm comm, int *found, MPI_Message *message,
                              MPI_Status *status));

#endif
