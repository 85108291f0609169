/* Finds the main loop of a process and its steps. It needs no NVTX.
 *
 * A *series* is all launches of one kernel from one call path on one GPU. Copies have series too,
 * and so do the MPI calls of a process without a GPU. The main loop consists of the series that
 * repeat until the end of the bulk of the work. One of them, the *marker*, occurs once in a step,
 * unless outer_loop.c finds that a step has several rounds of it. */
#ifndef WARPTRACE_TIMELINE_STEPS_H
#define WARPTRACE_TIMELINE_STEPS_H

#include "tools/timeline/timeline.h"

#define STEPS_MIN 4
#define SLACK_STEPS 2 /* by which the series of one loop may start or end apart */

struct amount { /* of kernels, or else of MPI calls */
    int64_t count, ns;
};

struct host_sides { /* the time of the host code around MPI calls */
    int64_t before_ns, after_ns;
};

static inline void host_sides_add(struct host_sides *sum, struct host_sides more)
{
    sum->before_ns += more.before_ns;
    sum->after_ns += more.after_ns;
}

/* Returns the recorded time since the thread's previous call, or 0 for its first call. */
static inline int64_t host_ns_before(const struct timeline *timeline, const struct call *call)
{
    return call->distance ? timeline_recorded_ns(timeline, call_before(call)->end, call->start) : 0;
}

struct event_series {
    struct group_key key; /* the site, the kernel's name or NULL, its registers, and the device */
    struct call *call;    /* the first one, or NULL */
    bool can_mark;        /* false for copies and memsets */
    int64_t calls;        /* all kernels of one graph launch count once */
    int64_t even_calls;   /* that came after as many events of others as the call before */
    int64_t distance;     /* that number, for the latest call */
    int64_t pause_ns;     /* the most time of other series between two of its calls */
    int64_t pause_after;  /* so many calls */
    int64_t launches, ns; /* of its own events */
    struct host_sides host;
    int64_t trailing_ns;   /* of the host code after its last MPI call */
    int64_t start, end;    /* of its first and of its last event */
    struct amount before;  /* in all series, before its first event */
    struct amount through; /* in all series, up to and with its last event */
    const struct call *latest;
};

static inline struct group_key series_key(const struct work *work)
{
    const struct shape *shape = work_has_shape(work) ? work->shape : NULL;
    return (struct group_key){work->call ? work->call->site : NULL, shape ? shape->name : NULL,
                              shape ? shape->registers : 0, work->device};
}

static inline int64_t period_of(const struct event_series *series)
{
    return (series->end - series->start) / MAX(series->calls - 1, 1);
}

struct all_series {
    struct groups groups; /* struct event_series, by start */
    struct amount total;
};

struct all_series series_of(const struct timeline *timeline);

static inline void all_series_clear(struct all_series *all)
{
    groups_clear(&all->groups);
}

struct loop {
    const struct event_series *marker; /* NULL if nothing repeats */
    int64_t start, end;
    struct amount before, after; /* outside the loop */
    int64_t steps;               /* at most as many as the marker has calls */
    int64_t warm_up_rounds;      /* of the marker, which are slow because they come first */
    int64_t warm_start;          /* where the other rounds begin */
};

struct loop loop_of(const struct timeline *timeline, const struct all_series *all);

/* marker.c: returns the series that repeat until the last long one ends, without those of copies.
 */
GPtrArray *loop_members(const struct all_series *all);

/* Returns NULL if none of these members can mark a step. */
const struct event_series *loop_marker(const GPtrArray *members, const struct all_series *all);

/* outer_loop.c: returns the number of steps of a loop that has a marker, a start and an end. */
int64_t outer_loop_steps(const struct timeline *timeline, const struct loop *loop);

#endif
