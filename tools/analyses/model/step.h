/* What one step of an iterative program consists of, averaged over a run. */
#ifndef WARPTRACE_ANALYSES_MODEL_STEP_H
#define WARPTRACE_ANALYSES_MODEL_STEP_H

#include "tools/analyses/analysis.h"
#include "tools/timeline/steps.h"

/* Finds the steps of an iterative program, by an event that occurs once in each step. This *marker*
 * is the outermost NVTX range that repeats and holds most of the work. Without one it is the least
 * frequent of the kernels that take much time. Without those it is the MPI call that completes
 * messages most often. */

enum marker_kind {
    MARKER_NONE,
    MARKER_RANGE,
    MARKER_KERNEL,
    MARKER_CALL
};

struct marker { /* A zeroed struct is no marker. */
    struct group_key key;
    enum marker_kind kind;
    const char *name;
};

struct occurrence {    /* one occurrence of the marker */
    int64_t time;      /* at which its work starts */
    int64_t host_time; /* at which it is launched */
    uint32_t thread;
};

struct window { /* of whole steps */
    struct occurrence first, last;
    int64_t steps;
};

/* Does nothing if a marker has been chosen already. */
void marker_choose(const struct timeline *timeline, struct marker *marker);

/* Returns the longest fully recorded window after the first step. It has no steps if there is none.
 * `count` is set to the number of all the marker's occurrences. */
struct window marker_window(const struct timeline *timeline, const struct marker *marker,
                            int64_t *count);

/* A library chooses its kernel by the problem's size. So across runs a kernel is identified not by
 * its name, but as the n-th kernel that its call path launches. Call this for all kernels of a
 * timeline in order, with `names` empty at first. */
struct group_key kernel_key(struct groups *names, const struct work *work);

enum part_kind {
    PART_KERNEL, /* also copies and memsets within a GPU */
    PART_HOST,   /* all that the host does between calls */
    PART_CALLS,  /* starting GPU work */
    PART_UPLOAD,
    PART_DOWNLOAD,
    PART_MESSAGE,
    PART_COLLECTIVE,
    PART_GAPS, /* the rest of a step; only in predictions */
    PART_KINDS
};

static inline bool part_is_mpi(enum part_kind kind)
{
    return kind == PART_MESSAGE || kind == PART_COLLECTIVE;
}

/* One operation of a step, as on the rank that has most of it. Keyed by call path and kind. */
struct part {
    struct group_key key;
    const char *name; /* or NULL */
    double count, ns;
    double amount; /* bytes, or a kernel's threads */
    double hidden; /* the share of its time in which a kernel ran */
};

struct step {
    const struct run *run;
    struct marker *marker;
    bool inherits_marker; /* an earlier run has chosen the marker */
    int ranks;
    bool spans_hosts;
    int64_t steps; /* in the run */
    double ns;     /* on the slowest rank */
    struct groups parts;
    int peers;          /* the most ranks that one rank sends to */
    bool shares_gpus;   /* so `ns` is not what it would be on a GPU for each rank */
    const char *device; /* or NULL */
    double copy_rate;   /* of its memory, in bytes a second; or 0 */
    double link_rate;   /* of its link to the host, in bytes a second; or 0 */
};

/* Returns the analysis that fills `step` from the batches of `run`. It chooses the marker unless an
 * earlier run has, so that all runs count the same steps. The caller clears `step->parts`. */
struct analysis_instance step_analysis(struct step *step, const struct run *run,
                                       struct marker *marker);

#endif
