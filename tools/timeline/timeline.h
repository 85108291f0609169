/* A *timeline* holds one process's GPU work and host calls in memory. It is read once for all
 * analyses. One thread reads and links it; after that any thread may look at it.
 *
 * Times are nanoseconds on the process's own clock, and texts are interned. *Steady state* is
 * the main loop without its warm-up. If much work lies outside that loop, it runs from the first to
 * the last launch of the kernels that repeat or take real time. Without a GPU it runs from MPI_Init
 * to MPI_Finalize.
 *
 * There are millions of calls and pieces of work, so their structs are kept small. */
#ifndef WARPTRACE_TIMELINE_TIMELINE_H
#define WARPTRACE_TIMELINE_TIMELINE_H

#include "libtrace/format/records.h"
#include "tools/base/functions.h"
#include "tools/base/groups.h"
#include "tools/timeline/sharing.h"
#include "tools/trace/calibration.h"
#include "tools/trace/channels.h"
#include "tools/trace/lookup.h"

#define HOST_WORK_MIN_NS 15000   /* a shorter stretch between calls is launch overhead */
#define BANDWIDTH_EFFICIENCY 0.9 /* the share of the nominal rate that a copy reaches */

/* What a call is for. This is its function's role, with three exceptions. What an OpenACC runtime
 * does to pass a kernel its arguments is a CALL_LAUNCH. A wait that belongs to a copy is a
 * CALL_COPY. A lone small blocking copy is a CALL_SYNC, because its cost is the waiting. */
enum call_kind {
    CALL_OTHER = FUNCTION_OTHER,
    CALL_LAUNCH = FUNCTION_LAUNCH,
    CALL_COPY = FUNCTION_COPY,
    CALL_SYNC = FUNCTION_SYNC,
    CALL_ALLOCATION = FUNCTION_ALLOCATION,
    CALL_LOADING = FUNCTION_LOADING,
    CALL_MPI = FUNCTION_COMMUNICATION
};

enum directive {
    DIRECTIVE_NONE,
    DIRECTIVE_COMPUTE,
    DIRECTIVE_DATA,
    DIRECTIVE_OTHER
};

/* What lies between a call and the one before it. */
enum stretch {
    STRETCH_SHORT,
    STRETCH_HOST_WORK,
    STRETCH_PAGING,
    STRETCH_LOADING, /* a library unpacks kernels, just before it loads them */
    STRETCH_UNKNOWN
};

/* A call of any API. A series of polls is merged into the call that ends it. A call inside another
 * one, such as a CUDA call of the MPI library, is merged into the outer call. */
struct call {
    int64_t start, end; /* first, for by_int64 */
    const struct function *function;
    const struct site *site;
    uint32_t thread;
    uint32_t distance; /* back to the call before, or 0; see call_before */
    uint32_t node;     /* in the graph; if it `waits`, the next node is its return */
    unsigned kind : 3, directive : 2, stretch : 3;
    bool continues_directive : 1; /* the call before was made for the same OpenACC event */
    bool blocks : 1;              /* the host could not run ahead of it */
    bool waits : 1;               /* it waits for an event that the graph knows */
    bool has_work : 1, has_failed : 1, is_poll : 1, is_unfinished : 1;
    bool has_host_function : 1; /* it launched one, and that was timed */
    bool is_woken : 1;          /* its thread had slept until the last host function before it */
    bool sleeps : 1;            /* the thread slept between its polls */
    bool guards_data : 1;       /* after this wait, the host may read what the GPU wrote */
    bool orders_streams : 1;    /* work on another stream or GPU may depend on this wait */
    bool is_doubtful : 1;       /* events near it are missing or have no valid times */
    bool is_hidden : 1;         /* a filter hides the call */
    bool hides_work : 1;        /* a filter hides the host work before the call */
};

/* True if its function has any of the FN_* flags. */
static inline bool call_is(const struct call *call, uint64_t flags)
{
    return function_is(call->function, flags);
}

/* Returns the previous call of the same thread, or of the thread that handed over to this one.
 * Returns NULL for the first call. */
static inline const struct call *call_before(const struct call *call)
{
    return call->distance ? call - call->distance : NULL;
}

/* True for a call with no special role that takes too long to be a part of launching. */
static inline bool call_is_long(const struct call *call)
{
    return call->kind == CALL_OTHER && call->end - call->start >= HOST_WORK_MIN_NS;
}

static inline bool call_maps_data(const struct call *call)
{
    return call->directive == DIRECTIVE_COMPUTE || call->directive == DIRECTIVE_DATA;
}

enum work_kind {
    WORK_KERNEL,
    WORK_COPY,
    WORK_MEMSET,
    WORK_COMMUNICATION, /* a kernel of NCCL */
    /* These take their turn in a stream too, but are not among a timeline's `work`: */
    WORK_HOST_FUNCTION,
    WORK_PREFETCH, /* of managed memory; it is found like unseen work, and is among that */
    WORK_UNSEEN    /* such as kernels that a kernel has launched; see unseen.c */
};

/* These stand in for the ordinal of a device. */
#define DEVICE_UNKNOWN (-1)
#define DEVICE_ALL (-2)

/* What kept work from starting, besides earlier work on its own stream. */
enum holder {
    HELD_BY_NOTHING,
    HELD_BY_EVENT, /* an event of another stream */
    HELD_BY_DEFAULT_STREAM
};

struct copy {
    int64_t bytes;
    uint64_t source, destination; /* 0 if unknown */
    uint64_t hash;                /* of the copied bytes; 0 if unknown */
};

/* A kernel, a copy or a memset on a GPU, or something else that its stream must wait for. */
struct work {
    int64_t start, end; /* first, for by_int64 */
    struct call *call;  /* or NULL; of unseen work, the call that had to wait for it */
    union {
        const struct shape *shape; /* of a kernel */
        const struct copy *copy;   /* of a copy */
        const struct site *code;   /* of a host function: where that is defined */
        int64_t bytes;             /* of a copy, only until work_join */
    };
    uint32_t node; /* in the graph */
    int stream;
    int16_t device;
    int16_t peer; /* of a copy between two devices: the other one, or DEVICE_ALL if it may be any */
    uint8_t kind; /* enum work_kind */
    uint8_t direction; /* enum copy_direction */
    uint8_t holder;    /* enum holder */
    bool is_pageable : 1, is_in_graph : 1;
    bool is_concurrent : 1; /* another kernel overlapped much of this one */
    bool is_batched : 1;    /* a small copy right after another one in the same direction */
    bool is_hidden : 1;     /* a filter hides the work */
};

static inline bool work_has_shape(const struct work *work)
{
    return work->kind == WORK_KERNEL || work->kind == WORK_COMMUNICATION;
}

/* A kernel of NCCL has two nodes, since it waits for other ranks after its start. */
static inline uint32_t work_start_node(const struct work *work)
{
    return work->node - (work->node && work->kind == WORK_COMMUNICATION);
}

const char *direction_name(enum copy_direction direction);

static inline bool copy_crosses_link(const struct work *work)
{
    return work->kind == WORK_COPY &&
           (work->direction == COPY_HTOD || work->direction == COPY_DTOH);
}

/* Without peer access, such a copy is a download and an upload. */
static inline bool work_is_peer_copy(const struct work *work)
{
    return work->kind == WORK_COPY &&
           (work->direction == COPY_PTOP || (work->call && call_is(work->call, FN_PEER)));
}

/* True for the copy in which an OpenACC runtime passes a kernel its arguments. */
static inline bool work_passes_arguments(const struct work *work)
{
    return work->kind == WORK_COPY && work->call && work->call->kind == CALL_LAUNCH &&
           work->call->directive != DIRECTIVE_NONE;
}

static inline uint64_t copy_host_address(const struct work *work)
{
    return work->direction == COPY_HTOD ? work->copy->source : work->copy->destination;
}

struct device {
    int ordinal;
    const char *name, *uuid;                 /* NULL if not recorded; the numbers are then 0 */
    double memory_bandwidth, link_bandwidth; /* bytes per second */
    double clock_hz, l2_bytes, multiprocessors;
    int major, minor; /* of the compute capability */
    int visible;      /* GPUs that the process could have used */
    struct multiprocessor {
        double threads, blocks, registers, shared_bytes;
    } multiprocessor;
    /* When compute kernels ran, with short gaps bridged. Empty without copies, MPI or NCCL. */
    struct spans kernels;
    struct spans unseen;      /* it was busy with work that the trace lacks */
    struct spans prefetching; /* managed memory, which counts as copying and not as idle time */
    const struct shared_gpu *shared; /* or NULL */
    struct calibration calibration;  /* the rates of its own slot */
};

struct range { /* an NVTX range that was pushed and popped */
    int64_t start;
    uint32_t thread;
    int parent; /* the index of the range around it, or -1 */
    int64_t end;
    const char *name;
};

#define HOST_COMPUTES HOST_WAIT_KIND_COUNT

struct host_sample { /* its first two members must be like those of struct range */
    int64_t time;
    uint32_t thread;
    uint8_t activity; /* HOST_COMPUTES, or the enum host_wait_kind for which it prepares data */
    bool is_in_data_loader;
    int64_t cpu_ns;
    const struct site *site;
};

struct host_wait { /* likewise; one or more calls of libc, of which the last one ended at `time` */
    int64_t time;
    uint32_t thread;
    uint8_t kind; /* enum host_wait_kind */
    bool is_in_data_loader;
    int64_t ns;
    const struct site *site;
    const char *function; /* or NULL */
};

struct sync { /* also of a free, which waits for the device that owns the memory */
    uint64_t event;
    uint32_t call;          /* an index */
    int stream : 29;        /* or -1 */
    unsigned kind : 3;      /* enum sync_kind */
    int device;             /* or DEVICE_UNKNOWN or DEVICE_ALL */
    uint32_t green_context; /* as in struct stream_facts */
};

struct allocation {
    const struct call *call;
    const struct site *origin; /* where the freed memory was allocated, or NULL */
};

struct message {         /* a send, a receive, or one rank's part in a collective */
    uint32_t post, done; /* the numbers of two calls; see timeline_call */
    int64_t comm;
    int64_t bytes : 56;
    unsigned kind : 2, domain : 6; /* enum post_kind and enum domain */
    union {
        uint64_t buffer;
        int64_t ordinal;
    };
    int peer; /* a world rank, or a collective's root; -1 if there is none */
    int tag;
};

#define NCCL_SMALL_BYTES (256 << 10) /* below this, latency takes more time than bandwidth */

struct nccl_op { /* a send, a receive, or one member's part in a collective */
    const struct function *function;
    const struct site *site;
    struct channel_key channel;
    int64_t comm, bytes;
    uint64_t buffer;                /* 0 if unknown */
    uint32_t work;                  /* the index of its kernel */
    int comm_rank, comm_size, peer; /* ranks in `comm`; the peer is -1 if there is none */
    uint8_t kind;                   /* enum post_kind */
    bool has_channel;
};

struct steady_steps {
    int64_t count;         /* in steady state; 0 if no one loop fills that */
    uint32_t marker;       /* the first of a call that each step makes once; see timeline_call */
    int64_t warm_up_ns;    /* right before steady state */
    int64_t warm_up_count; /* the steps in that */
};

struct timeline {
    const struct process *process;
    struct db *db;                   /* open as long as the timeline */
    GArray *work, *calls;            /* by start */
    GArray *host_functions, *unseen; /* struct work, by start */
    GArray *syncs;                   /* by call */
    struct groups copies;            /* holds each distinct struct copy once */
    GArray *frees, *messages;
    GArray *nccl_ops;                 /* by kernel; only those whose kernel has run */
    GArray *ranges, *samples, *waits; /* by thread, then time */
    GArray *devices;                  /* only those that have work */
    GHashTable *streams;              /* see timeline_stream */
    struct spans unrecorded;          /* between the work of one window and that of the next */
    struct spans unknown;             /* `unrecorded`, and where events are missing or untimed */
    struct spans hashing;             /* the recorder was hashing a copy */
    struct spans paging;              /* the host waited for managed memory */
    struct spans faulting;            /* a GPU waited for managed memory */
    struct spans in_host_functions;
    struct spans hidden; /* a filter hides these; they are in `unrecorded` too */
    int64_t steady_start, steady_end;
    struct steady_steps steps;
    uint32_t end_node; /* in the graph, if the host still pages after its last call */
    int64_t cut_start_ns, cut_end_ns; /* what --time takes off steady state */
    int64_t untimed;                  /* events without valid times */
    struct calibration calibration;   /* with the rates of its first device, if it has one */
    bool has_errors; /* some call returned other than 0, even if it is not among `calls` */
    bool acc_ran_on_host, has_managed_memory, has_hashes, is_sampled;
};

enum stream_kind {
    STREAM_BLOCKING,
    STREAM_NON_BLOCKING,
    STREAM_DEFAULT
};

struct stream_facts {       /* as large as a pointer */
    uint32_t green_context; /* tells them apart; 0 for a stream of an ordinary context */
    int16_t device;         /* or DEVICE_UNKNOWN */
    uint8_t kind;           /* enum stream_kind */
    bool is_known;          /* if not, it counts as a blocking stream */
};

struct stream_facts timeline_stream(const struct timeline *timeline, int stream);

static inline enum stream_kind timeline_stream_kind(const struct timeline *timeline, int stream)
{
    return timeline_stream(timeline, stream).kind;
}

/* Returns the last host function that started before `time`, or NULL. */
const struct work *timeline_host_function_before(const struct timeline *timeline, int64_t time);

/* `db` must stay open as long as the timeline, and holds any error. */
struct timeline *timeline_read(struct db *db, const struct process *process,
                               struct sharing *sharing);
void timeline_free(struct timeline *timeline);

struct filter;

/* Marks what the filter hides, if there is one. Call this before the timeline is linked. */
void filter_timeline(const struct filter *filter, struct timeline *timeline);

/* Returns the call with this number, which counts from 1. Returns NULL for 0. */
static inline struct call *timeline_call(const struct timeline *timeline, uint32_t number)
{
    return number ? &g_array_index(timeline->calls, struct call, number - 1) : NULL;
}

static inline const struct work *timeline_work(const struct timeline *timeline, uint32_t index)
{
    return &g_array_index(timeline->work, struct work, index);
}

struct nccl_kernel {
    const struct work *work;
    const struct nccl_op *first, *end; /* the operations that it carries out */
};

/* Moves on to the next kernel, or from a zeroed struct to the first. False after the last. */
bool timeline_next_nccl_kernel(const struct timeline *timeline, struct nccl_kernel *kernel);

/* True for each of several small copies in a row; `is_batched` leaves out the first. */
static inline bool copy_is_in_row(const struct timeline *timeline, const struct work *work)
{
    const struct work *end = &g_array_index(timeline->work, struct work, timeline->work->len);
    return work->is_batched || (work + 1 < end && work[1].is_batched);
}

/* Returns the host function that woke the call's thread, or NULL. */
static inline const struct work *timeline_waker(const struct timeline *timeline,
                                                const struct call *call)
{
    return call->is_woken ? timeline_host_function_before(timeline, call->start) : NULL;
}

/* Estimates how many nanoseconds recording has added to the call. */
int64_t timeline_overhead_ns(const struct timeline *timeline, const struct call *call);

struct device *timeline_device(const struct timeline *timeline, int ordinal);

/* Returns how much of an interval was recorded and is not hidden. */
static inline int64_t timeline_recorded_ns(const struct timeline *timeline, int64_t start,
                                           int64_t end)
{
    return end - start - spans_within(&timeline->unrecorded, start, end);
}

static inline int64_t timeline_steady_ns(const struct timeline *timeline)
{
    return timeline_recorded_ns(timeline, timeline->steady_start, timeline->steady_end);
}

/* Returns how much of an interval lies in steady state and is not hidden. */
static inline int64_t timeline_shown_ns(const struct timeline *timeline, int64_t start, int64_t end)
{
    start = MAX(start, timeline->steady_start);
    end = MIN(end, timeline->steady_end);
    return MAX(0, end - start) - spans_within(&timeline->hidden, start, end);
}

/* Returns how much of steady state, within --time, the spans cover. Their clock is `offset` ahead
 * of the timeline's. */
static inline int64_t timeline_covered_ns(const struct timeline *timeline,
                                          const struct spans *spans, int64_t offset)
{
    return spans_within(spans, timeline->steady_start + timeline->cut_start_ns + offset,
                        timeline->steady_end - timeline->cut_end_ns + offset);
}

static inline bool timeline_is_steady(const struct timeline *timeline, int64_t time)
{
    return time >= timeline->steady_start && time < timeline->steady_end;
}

/* Returns the name of the innermost NVTX range that was open, or NULL. */
const char *timeline_range_at(const struct timeline *timeline, uint32_t thread, int64_t time);

/* Counts the thread's samples from `start` until `end`, and points `*first` at the first one. */
guint timeline_samples(const struct timeline *timeline, uint32_t thread, int64_t start, int64_t end,
                       const struct host_sample **first);

/* The same for its waits. */
guint timeline_waits(const struct timeline *timeline, uint32_t thread, int64_t start, int64_t end,
                     const struct host_wait **first);

#endif
