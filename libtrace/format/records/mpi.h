/* The records of MPI calls, requests and communicators. ../records.h has the rules. */
#ifndef WARPTRACE_FORMAT_RECORDS_MPI_H
#define WARPTRACE_FORMAT_RECORDS_MPI_H

#include <stdint.h>

struct mpi_world_record {
    int32_t rank, size;
};

#define COMM_WORLD 0 /* other communicators have an id that all their members agree on */
#define COMM_NONE (-1)

struct mpi_comm_record { /* tail: the world ranks of peers first, first + 1, ... as int32_t */
    int64_t comm;
    uint32_t first;
    uint32_t size;
};

/* The records between an enter and an exit on one thread describe that call. */
struct mpi_enter_record { /* tail: what it posts, as struct mpi_post */
    int64_t time;
    uint64_t name, stack; /* keys */
    uint64_t digest;      /* a hash of the name, the stack and the posts */
};

#define POSTS_MAX 2 /* MPI_Sendrecv */
#define REPEAT_SLOTS 64

/* Enters a call that repeats an earlier one. The earlier call is the thread's last one whose digest
 * is the same modulo REPEAT_SLOTS. */
struct mpi_repeat_record {
    int64_t time;
    uint64_t digest;
};

struct mpi_exit_record {
    int64_t time;
    int64_t result; /* omitted from the record if it is 0 */
};

/* MPICH runs the error handler. A second record, with the code 0, says that it has returned. */
struct mpi_error_record {
    int64_t time;
    uint64_t stack; /* key */
    int64_t code;
};

#define CALLBACK_DEPTH_MAX 8

/* The thread's next calls come from a callback, inside `depth` other MPI calls. */
struct mpi_callback_record {
    uint64_t depth;
};

/* Sums up the polling calls from one call site that found nothing. RECORD_MPI_POLLS_SO_FAR is a
 * live record with the same body, for a sum that is still growing. */
struct mpi_polls_record {
    int64_t start, end;
    uint64_t name, stack; /* keys */
    uint64_t calls;
    int64_t inside; /* the part of end - start that was spent in the calls */
};

enum post_kind {
    POST_SEND,
    POST_RECV,
    POST_COLLECTIVE,
    POST_NOTHING, /* to MPI_PROC_NULL, or a one-sided or file request, or a wait on a window */
    POST_PROBE,
    POST_NULL_BUFFER /* a one-sided call that moves bytes from or to the address 0 */
};

#define PEER_ANY (-1) /* a wildcard source, or a collective with no root */
#define TAG_ANY (-1)

/* One operation that a call starts: a send, a receive, a probe or a part in a collective. */
struct mpi_post {
    int64_t comm;
    uint64_t bytes; /* the bytes sent, or the size of the receive buffer */
    union {
        uint64_t buffer;
        uint64_t ordinal; /* counts the communicator's collectives from 1, recorded or not */
    };
    int32_t peer; /* rank in `comm` */
    int32_t
        tag; /* of a collective: the `bytes` that it expects of each sender, plus 1; or TAG_ANY */
    uint64_t kind; /* enum post_kind */
};

enum request_kind {
    REQUEST_ACTIVE, /* the call's posts continue under this handle */
    REQUEST_STARTED,
    REQUEST_FREED,
    REQUESTS_UNSEEN, /* requests began or ended outside the window, so handles may be reused */
    REQUEST_WITHOUT_STATUS, /* active; its status will not say what was received */
    REQUEST_READY,          /* some partitions of a started send are ready */
    REQUEST_CANCELLED       /* only its status can say whether that has succeeded */
};

struct mpi_request_record {
    uint64_t handle;
    uint32_t kind;     /* enum request_kind */
    uint32_t variable; /* the low half of the address at which the program keeps the handle */
};

/* RECORD_MPI_AWAITS has no body. Its tail is the handles that a call waits for, as uint64_t. */

struct mpi_persistent_record { /* the post runs each time this handle is started */
    int64_t time;
    uint64_t handle;
    struct mpi_post post;
};

/* A request has completed. The source, the tag and the bytes are valid only for receives. A
 * blocking receive that got exactly what it posted has no such record. */
struct mpi_done_record {
    uint64_t handle; /* 0 for the call's own blocking receive */
    uint64_t bytes;
    int32_t source, tag;
    uint32_t cancelled;
    uint32_t variable; /* as in struct mpi_request_record */
};

#endif
