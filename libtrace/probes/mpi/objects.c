/* Counts the collective calls on windows and files.
 *
 * These calls have an order of their own, apart from that of the communicator on which the window
 * or the file was made. So each such *object* gets a communicator id. A file has no attributes, so
 * the ids are kept by handle. An entry stays until the library gives out its handle again. */
#include "libtrace/core/base/search_tree.h"
#include "libtrace/probes/mpi/probe.h"

struct object {
    uint64_t handle;
    int64_t id;
    uint64_t collectives;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *objects;

void object_created(uint64_t handle, MPI_Comm comm)
{
    const int64_t id = comm_derive_id(comm, call_last_post());
    pthread_mutex_lock(&lock);
    struct object *object = find_or_add(&objects, handle, sizeof *object);
    if (object)
        *object = (struct object){handle, id, 0};
    pthread_mutex_unlock(&lock);
}

static void post_on(uint64_t handle, enum post_kind kind)
{
    struct mpi_post post = {.kind = kind, .comm = COMM_NONE, .peer = PEER_ANY, .tag = TAG_ANY};
    pthread_mutex_lock(&lock);
    struct object **known = tfind(&handle, &objects, compare_keys);
    if (known) {
        post.comm = (*known)->id;
        post.ordinal = kind == POST_COLLECTIVE ? ++(*known)->collectives : 0;
    }
    pthread_mutex_unlock(&lock);
    call_post(post);
}

void post_object_collective(uint64_t handle)
{
    post_on(handle, POST_COLLECTIVE);
}

void post_window_wait(uint64_t handle)
{
    post_on(handle, POST_NOTHING);
}
