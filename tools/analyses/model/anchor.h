/* Finds the steps of an iterative program. They are marked by its *anchor*: the outermost NVTX
 * range that repeats and holds most of the work; else, of the kernels that matter, the one that
 * runs least often; else the MPI call that completes messages most often. */
#ifndef WARPTRACE_ANALYSES_MODEL_ANCHOR_H
#define WARPTRACE_ANALYSES_MODEL_ANCHOR_H

#include "tools/timeline/timeline.h"

#define STEPS_MIN 4

enum anchor_kind {
    ANCHOR_NONE,
    ANCHOR_RANGE,
    ANCHOR_KERNEL,
    ANCHOR_CALL
};

struct anchor { /* zeroed is none */
    struct group_key key;
    enum anchor_kind kind;
    const char *name;
};

struct mark {          /* one occurrence of it */
    int64_t time;      /* at which its work starts */
    int64_t host_time; /* at which it is launched */
    uint32_t thread;
};

struct window { /* of whole steps */
    struct mark first, last;
    int64_t steps;
};

/* Leaves one that is chosen already. */
void anchor_choose(const struct timeline *timeline, struct anchor *anchor);

/* The longest stretch after the first step in which everything was recorded. It has no steps if
 * there is none. `count` is how often the anchor occurs in all. */
struct window anchor_window(const struct timeline *timeline, const struct anchor *anchor,
                            int64_t *count);

/* A library picks its kernel by the size. So across runs a kernel is known not by its name, but as
 * the n-th that its call path launches. Ask for each of a timeline's kernels in turn. */
struct groups kernel_names_new(void);
struct group_key kernel_key(struct groups *names, const struct work *work);

#endif
