/* The parts of the MPI probe.
 *
 * It records handles and local ranks as they are. Matching requests with their completion and
 * translating ranks is the importer's work, so threads share no table of requests. It asks MPI only
 * through PMPI_*, and sends no message of its own. */
#ifndef WARPTRACE_PROBES_MPI_PROBE_H
#define WARPTRACE_PROBES_MPI_PROBE_H

#include <mpi.h>
#include <stdatomic.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/mpi/dispatch.h"

/* Calls the function that the program meant. */
#define NEXT(name) ((__typeof__(MPI_##name) *)origin->next)

/* Likewise, by its parameters. A probe that is built with the header of Open MPI 4 also serves
 * Open MPI 5, so MPI 4's functions and types are never named. */
#define NEXT_AS(...) ((int (*)(__VA_ARGS__))origin->next)
typedef MPI_Group session_handle; /* a library's handles are all pointers, or all ints */

#define AFTER_ORIGIN(...) const struct origin *origin, __VA_ARGS__
#define IS_NO_COMM(comm) ((comm) == MPI_COMM_NULL || !(comm)) /* 0 if it was never set */
#define HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

/* calls.c: the entry and exit of a call */

/* 0 if this call is none of ours: MPI is not running, the probe does not listen, or the MPI library
 * itself is calling. Otherwise it is the number of claimed calls that the thread is now in, and
 * call_leave or poll_leave must follow. A claimed call outside the recording window runs the same
 * steps, and only what later calls need is kept. */
unsigned call_claim(const struct origin *origin);
unsigned call_claim_always(const struct origin *origin); /* for the calls that start MPI */
void call_post(struct mpi_post post);                    /* before call_enter */
void call_enter(const char *name);
void call_enter_late(const char *name, uint64_t stack); /* the call counts as beginning now */
int call_leave(int result);

/* The claimed call's last post, or NULL. */
const struct mpi_post *call_last_post(void);

bool call_is_in_window(void);

/* The cleanup of call_claim's result: ends the call if an error handler threw through it. */
void call_unwound(const unsigned *claimed);
#define CLAIM __attribute__((cleanup(call_unwound))) const unsigned

/* Ends a claimed call that found nothing, in place of call_enter and call_leave. */
int poll_leave(const char *name, const struct origin *origin);

int wrap_Pcontrol(AFTER_ORIGIN(int level, void *a, void *b, void *c, void *d, void *e));

/* callbacks.c: calls inside calls */

/* True if the program makes this call, while the thread is in the call `outer`. */
bool callback_has_made(const struct origin *origin, enum mpi_call_id outer);

/* lifetime.c: the start and the end of MPI */

extern __attribute__((visibility("hidden"))) atomic_bool lifetime_is_running;

/* For a call while that is false: notices an MPI_Init that went past us, and returns it anew. */
__attribute__((cold)) bool lifetime_notice_start(void);

/* All processes of the job, by world rank. The caller frees the group. */
bool lifetime_world_group(MPI_Group *group);

int wrap_Init(AFTER_ORIGIN(int *argc, char ***argv));
int wrap_Init_thread(AFTER_ORIGIN(int *argc, char ***argv, int required, int *provided));
int wrap_Finalize(const struct origin *origin);
int wrap_Session_init(AFTER_ORIGIN(MPI_Info info, MPI_Errhandler handler, session_handle *session));
int wrap_Session_finalize(AFTER_ORIGIN(session_handle *session));

/* comms.c: communicators */

void comms_start(void); /* each time that MPI starts */

/* An id that all members agree on. The first call for a communicator records its members. */
int64_t comm_id(MPI_Comm comm);

/* Counts a collective call on the communicator, and returns the count. */
uint64_t comm_count_collective(MPI_Comm comm);

/* These give a new communicator its id, from the collective call that made it or from the tag that
 * its members gave. `text` may be NULL. */
void comm_name_by_origin(MPI_Comm comm, const struct mpi_post *collective);
void comm_name_by_tag(MPI_Comm comm, int64_t number, const char *text);

/* A new id with the members of `parent`, for what a collective call on that has made. */
int64_t comm_derive_id(MPI_Comm parent, const struct mpi_post *collective);

/* Gives a duplicate its id now, though it is not usable yet. */
void comm_promise(MPI_Comm parent, MPI_Comm duplicate, const struct mpi_post *collective);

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

/* After the call that has made the request, and has posted a collective on `comm` for that. */
void post_persistent_collective(MPI_Comm comm, uint64_t bytes, MPI_Request request);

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
int wrap_Parrived(AFTER_ORIGIN(MPI_Request request, int partition, int *found));
int wrap_Iprobe(AFTER_ORIGIN(int peer, int tag, MPI_Comm comm, int *found, MPI_Status *status));
int wrap_Mprobe(AFTER_ORIGIN(int peer, int tag, MPI_Comm comm, MPI_Message *message,
                             MPI_Status *status));
int wrap_Improbe(AFTER_ORIGIN(int peer, int tag, MPI_Comm comm, int *found, MPI_Message *message,
                              MPI_Status *status));

#endif
