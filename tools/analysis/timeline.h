/* One process's GPU work and host calls in memory, read once for all analyses.
 *
 * Times are on the process's own clock, and texts are interned. Work without valid times is left
 * out. *Steady state* runs from the first to the last launch of the kernels that repeat or take
 * real time; before it is start-up, and after it shutdown. */
#ifndef WARPTRACE_ANALYSIS_TIMELINE_H
#define WARPTRACE_ANALYSIS_TIMELINE_H

#include "libtrace/format/records.h"
#include "tools/analysis/shape.h"
#include "tools/analysis/sharing.h"
#include "tools/analysis/site.h"

#define SMALL_COPY_BYTES 65536 /* below it a copy costs mostly latency */

enum call_kind {
    CALL_OTHER,
    CALL_LAUNCH, /* also what an OpenACC runtime does to pass a kernel its arguments */
    CALL_COPY,
    CALL_SYNC, /* also a lone small blocking copy, whose cost is the waiting */
    CALL_ALLOCATION,
    CALL_LOADING,
    CALL_MPI
};

struct call {
    int64_t id;
    int64_t start, end;
    int64_t copy_idle_ns; /* GPU idle time that this call's copy caused */
    int64_t directive;    /* the OpenACC event that it was made for, or 0 */
    const char *name;
    const struct site *site;
    uint32_t thread;
    uint8_t kind;      /* enum call_kind */
    bool blocks;       /* the host could not run ahead of it */
    bool in_construct; /* `directive` is a compute construct */
};

enum work_kind {
    WORK_KERNEL,
    WORK_COPY,
    WORK_MEMSET
};

struct work {
    int64_t start, end;
    int64_t size;              /* bytes of a copy or a memset */
    struct call *call;         /* or NULL */
    const struct shape *shape; /* of a kernel, else NULL */
    int device, stream;
    uint8_t kind;      /* enum work_kind */
    uint8_t direction; /* enum copy_direction */
    bool is_pageable;
    bool has_company; /* another kernel ran on the device for much of a kernel's time */
    bool is_batched;  /* a small copy right after another one in the same direction */
};

static inline bool copy_crosses_link(const struct work *copy)
{
    return copy->direction == COPY_HTOD || copy->direction == COPY_DTOH;
}

struct device {
    int ordinal;
    const char *name, *uuid;                 /* NULL if not recorded; the numbers are then 0 */
    double memory_bandwidth, link_bandwidth; /* bytes per second */
    double clock_hz, l2_bytes, multiprocessors;
    int major; /* of the compute capability */
    struct multiprocessor {
        double threads, blocks, registers, shared_bytes;
    } multiprocessor;
    struct spans kernels;
    const struct shared_gpu *shared; /* or NULL */
};

struct range { /* of NVTX */
    int64_t start, end;
    const char *name;
    uint32_t thread;
    int parent; /* an index, or -1 */
};

enum idle_cause {
    IDLE_HOST_WORK,
    IDLE_LAUNCH,
    IDLE_ALLOCATION,
    IDLE_SYNC,
    IDLE_MPI,
    IDLE_COPY,
    IDLE_LOADING,
    IDLE_OTHER_CALL,
    IDLE_QUEUED,
    IDLE_OTHER_PROCESS,
    IDLE_CAUSE_COUNT
};

struct idle_slice {
    enum idle_cause cause;
    int device;
    int64_t ns;
    int64_t time;            /* somewhere inside it */
    const struct call *call; /* to blame, or NULL; for host work, the call before */
    const struct call *next; /* for host work, the call after */
};

struct timeline {
    const struct process *process;
    GArray *work;    /* by start */
    GArray *calls;   /* by thread, then start */
    GArray *ranges;  /* likewise */
    GArray *devices; /* that have work */
    GArray *idle;    /* slices that add up to each device's idle time in steady state */
    GArray *windows; /* the times at which recording resumed, as int64_t */
    int64_t steady_start, steady_end;
    int64_t
        unrecorded_ns; /* of steady state: between the work of one window and that of the next */
    bool acc_ran_on_host;
};

struct timeline *timeline_read(struct db *db, const struct process *process,
                               struct sharing *sharing);
void timeline_free(struct timeline *timeline);

struct device *timeline_device(const struct timeline *timeline, int ordinal);

static inline int64_t timeline_steady_ns(const struct timeline *timeline)
{
    return timeline->steady_end - timeline->steady_start - timeline->unrecorded_ns;
}

static inline bool timeline_is_steady(const struct timeline *timeline, const struct work *work)
{
    return work->start >= timeline->steady_start && work->start < timeline->steady_end;
}

/* The innermost NVTX range that was open, or NULL. */
const char *timeline_range_at(const struct timeline *timeline, uint32_t thread, int64_t time);

/* classify.c: sets the calls' kinds, the work's is_batched and has_company, and steady state */
void timeline_classify(struct timeline *timeline);

/* idle.c: fills `idle` and the calls' copy_idle_ns */
void timeline_explain_idle(struct timeline *timeline);

#endif
