/* One process's GPU work and host calls in memory, read once for all analyses.
 *
 * Times are on the process's own clock, and texts are interned. *Steady state* runs from the first
 * to the last launch of the kernels that repeat or take real time, or without a GPU from MPI_Init
 * to MPI_Finalize. Before it is start-up, and after it shutdown.
 *
 * There are millions of calls and works, so their structs are kept small. */
#ifndef WARPTRACE_TIMELINE_TIMELINE_H
#define WARPTRACE_TIMELINE_TIMELINE_H

#include "libtrace/format/records.h"
#include "tools/base/functions.h"
#include "tools/base/groups.h"
#include "tools/timeline/sharing.h"
#include "tools/trace/lookup.h"

#define SMALL_COPY_BYTES 65536    /* below it a copy costs mostly latency */
#define HOST_WORK_MIN_NS 15000    /* a shorter stretch between calls is launch overhead */
#define BANDWIDTH_EFFICIENCY 0.9  /* the share of the nominal rate that a copy reaches */
#define LINK_EFFICIENCY 0.85      /* the share of PCIe's raw rate that is payload */
#define ARGUMENT_BLOCK_BYTES 4096 /* what an OpenACC runtime allocates per launch is smaller */
/* Of a wait for managed memory, what CUPTI takes to report it. Measured on an H100. */
#define PAGING_OVERHEAD_SHARE 0.38

/* What a call is for. That is its function's role, except as said here. */
enum call_kind {
    CALL_OTHER = FUNCTION_OTHER,
    CALL_LAUNCH =
        FUNCTION_LAUNCH, /* also what an OpenACC runtime does to pass a kernel its arguments */
    CALL_COPY = FUNCTION_COPY, /* also the wait that belongs to one */
    CALL_SYNC = FUNCTION_SYNC, /* also a lone small blocking copy, whose cost is the waiting */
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
    STRETCH_UNKNOWN
};

/* Polls are part of the call that ends them, and CUDA calls inside an MPI call are part of that. */
struct call {
    int64_t start, end; /* first, for by_int64 */
    const struct function *function;
    const struct site *site;
    uint32_t thread;
    uint32_t distance; /* back to the call before, or 0; see call_before */
    uint32_t node;     /* in the graph; if it `waits`, the next node is its return */
    unsigned kind : 3, directive : 2, stretch : 2;
    bool continues_directive : 1; /* the call before was made for the same OpenACC event */
    bool blocks : 1;              /* the host could not run ahead of it */
    bool waits : 1;               /* for something that the graph knows */
    bool has_work : 1, has_failed : 1, is_poll : 1, is_unfinished : 1;
    bool naps : 1;        /* between its polls */
    bool guards_data : 1; /* a synchronization after which the host may read what the GPU wrote */
    bool orders_streams : 1; /* one that work on another stream than the last may depend on */
    bool is_doubtful : 1;    /* events near it are missing or have no valid times */
    bool is_hidden : 1;      /* by a filter */
    bool hides_work : 1;     /* the host work before it, likewise */
};

/* True if its function has any of the flags, which are of enum function_flag. */
static inline bool call_is(const struct call *call, uint64_t flags)
{
    return function_is(call->function, flags);
}

/* On its thread, or on the thread that handed over to this one. NULL for the first. */
static inline const struct call *call_before(const struct call *call)
{
    return call->distance ? call - call->distance : NULL;
}

static inline bool call_maps_data(const struct call *call)
{
    return call->directive == DIRECTIVE_COMPUTE || call->directive == DIRECTIVE_DATA;
}

/* What recording adds to the call. */
int64_t call_overhead_ns(const struct call *call);

enum work_kind {
    WORK_KERNEL,
    WORK_COPY,
    WORK_MEMSET,
    WORK_COMMUNICATION /* a kernel of NCCL */
};

enum holder {
    HELD_BY_NOTHING,
    HELD_BY_EVENT, /* of another stream */
    HELD_BY_DEFAULT_STREAM
};

struct copy {
    int64_t bytes;
    uint64_t source, destination; /* 0 if unknown */
    uint64_t hash;                /* likewise */
};

struct work {
    int64_t start, end; /* first, for by_int64 */
    struct call *call;  /* or NULL */
    union {
        const struct shape *shape; /* of a kernel */
        const struct copy *copy;   /* of a copy */
    };
    uint32_t node; /* in the graph */
    int stream;
    int16_t device;
    uint8_t kind;      /* enum work_kind */
    uint8_t direction; /* enum copy_direction */
    uint8_t holder;    /* enum holder: what kept it from starting, besides its own stream */
    bool is_pageable : 1, is_in_graph : 1;
    bool has_company : 1; /* another kernel ran on the device for much of a kernel's time */
    bool is_batched : 1;  /* a small copy right after another one in the same direction */
    bool is_hidden : 1;   /* by a filter */
};

static inline bool work_has_shape(const struct work *work)
{
    return work->kind == WORK_KERNEL || work->kind == WORK_COMMUNICATION;
}

const char *direction_name(enum copy_direction direction);

static inline bool copy_crosses_link(const struct work *work)
{
    return work->kind == WORK_COPY &&
           (work->direction == COPY_HTOD || work->direction == COPY_DTOH);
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
    int major;   /* of the compute capability */
    int visible; /* GPUs that the process could have used */
    struct multiprocessor {
        double threads, blocks, registers, shared_bytes;
    } multiprocessor;
    struct spans
        kernels; /* that compute, if there are copies or MPI; may bridge the moment between two */
    const struct shared_gpu *shared; /* or NULL */
};

struct range { /* of NVTX */
    int64_t start, end;
    const char *name;
    uint32_t thread;
    int parent; /* an index, or -1 */
};

struct host_sample {
    int64_t time, cpu_ns;
    const struct site *site;
    uint32_t thread;
};

struct sync {
    uint64_t event;
    uint32_t call;     /* an index */
    int stream : 29;   /* or -1 */
    unsigned kind : 3; /* enum sync_kind */
};

struct allocation {
    const struct call *call;
    const struct site *origin; /* of a free: where the memory was allocated, or NULL */
};

struct message {         /* one end of it, or one rank's part in a collective */
    uint32_t post, done; /* see timeline_call */
    int64_t comm;
    int64_t bytes : 56;
    unsigned kind : 2, domain : 6; /* enum post_kind and enum domain */
    union {
        uint64_t buffer;
        int64_t ordinal;
    };
    int peer; /* or the root; -1 if there is none */
    int tag;
};

/* tools/engine/distributed/serialize.c sends all of this to another process, and must know of each
 * pointer. */
struct timeline {
    const struct process *process;
    struct db *db;        /* open as long as the timeline */
    GHashTable *sites;    /* TRANSITION: use lookup_site */
    GArray *work, *calls; /* by start */
    GArray *syncs;        /* by call */
    struct groups copies; /* each struct copy once */
    GArray *frees, *messages;
    GArray *ranges, *samples; /* by thread, then time */
    GArray *devices;          /* that have work */
    GHashTable *streams;      /* enum stream_kind, by id */
    struct spans unrecorded;  /* between the work of one window and that of the next */
    struct spans unknown;     /* those, and where events are missing or have no valid times */
    struct spans hashing;     /* by us */
    struct spans paging;      /* the host waited for managed memory */
    struct spans faulting;    /* a GPU did */
    struct spans hidden;      /* by a filter; these are part of `unrecorded` too */
    /* No pointers from here on: */
    int64_t steady_start, steady_end;
    int64_t cut_start_ns, cut_end_ns; /* what --time takes off steady state */
    int64_t untimed;                  /* events without valid times */
    bool acc_ran_on_host, has_managed_memory, has_hashes, is_sampled;
};

enum stream_kind {
    STREAM_BLOCKING,
    STREAM_NON_BLOCKING,
    STREAM_DEFAULT
};

enum stream_kind timeline_stream_kind(const struct timeline *timeline, int stream);

struct timeline *timeline_read(struct db *db, const struct process *process,
                               struct sharing *sharing);
void timeline_free(struct timeline *timeline);

/* Marks what the filter hides, if there is one. Call this before the timeline is linked. */
struct filter;
void filter_timeline(const struct filter *filter, struct timeline *timeline);

/* TRANSITION: use lookup_string. */
GHashTable *timeline_strings(const struct timeline *timeline);

/* By its number, which counts from 1. NULL for 0. */
static inline struct call *timeline_call(const struct timeline *timeline, uint32_t number)
{
    return number ? &g_array_index(timeline->calls, struct call, number - 1) : NULL;
}

/* True for each of several small copies in a row; `is_batched` leaves out the first. */
static inline bool copy_is_in_row(const struct timeline *timeline, const struct work *work)
{
    const struct work *end = &g_array_index(timeline->work, struct work, timeline->work->len);
    return work->is_batched || (work + 1 < end && work[1].is_batched);
}

struct device *timeline_device(const struct timeline *timeline, int ordinal);

static inline int64_t timeline_steady_ns(const struct timeline *timeline)
{
    return timeline->steady_end - timeline->steady_start -
           spans_within(&timeline->unrecorded, timeline->steady_start, timeline->steady_end);
}

/* How much of an interval lies in steady state, and is not hidden. */
static inline int64_t timeline_shown_ns(const struct timeline *timeline, int64_t start, int64_t end)
{
    start = MAX(start, timeline->steady_start);
    end = MIN(end, timeline->steady_end);
    return MAX(0, end - start) - spans_within(&timeline->hidden, start, end);
}

/* How much of steady state the spans cover, within --time. They are `offset` ahead of its clock. */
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

/* The innermost NVTX range that was open, or NULL. */
const char *timeline_range_at(const struct timeline *timeline, uint32_t thread, int64_t time);

/* The thread's samples between two times. Returns how many. */
guint timeline_samples(const struct timeline *timeline, uint32_t thread, int64_t start, int64_t end,
                       const struct host_sample **first);

#endif
