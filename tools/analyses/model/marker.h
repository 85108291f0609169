/* Finds the steps of an iterative program, by an event that occurs once in each step. This *marker*
 * is the outermost NVTX range that repeats and holds most of the work. Without one it is the least
 * frequent of the kernels that take much time. Without those it is the MPI call that completes
 * messages most often. */
#ifndef WARPTRACE_ANALYSES_MODEL_MARKER_H
#define WARPTRACE_ANALYSES_MODEL_MARKER_H

#include "tools/timeline/timeline.h"

#define STEPS_MIN 4

enum marker_kind {
    MARKER_NONE,
    MARKER_RANGE,
    MARKER_KERNEL,
    MARKER_CALL
};

struct anchor { /* A zeroed struct is no marker. */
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
void marker_choose(const struct timeline *timeline, struct anchor *anchor);

/* Returns the longest fully recorded window after the first step. It has no steps if there is none.
 * `count` is set to the number of all the marker's occurrences. */
struct window marker_window(const struct timeline *timeline, const struct anchor *anchor,
                            int64_t *count);

/* A library chooses its kernel by the problem's size. So across runs a kernel is identified not by
 * its name, but as the n-th kernel that its call path launches. Call this for all kernels of a
 * timeline in order, with `names` empty at first. */
struct group_key kernel_key(struct groups *names, const struct work *work);

#endif
