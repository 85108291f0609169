/* What one step of an iterative program consists of, averaged over a run. */
#ifndef WARPTRACE_ANALYSES_MODEL_STEP_H
#define WARPTRACE_ANALYSES_MODEL_STEP_H

#include "tools/analyses/model/anchor.h"

enum part_kind {
    PART_KERNEL, /* also copies and memsets within a GPU */
    PART_HOST,   /* all that the host does between calls */
    PART_CALLS,  /* starting GPU work */
    PART_UPLOAD,
    PART_DOWNLOAD,
    PART_MESSAGE,
    PART_COLLECTIVE,
    PART_GAPS, /* what the others leave of a step; only in predictions */
    PART_KINDS
};

static inline bool part_is_mpi(enum part_kind kind)
{
    return kind == PART_MESSAGE || kind == PART_COLLECTIVE;
}

/* Keyed by its call path and kind. For one step, on the rank that has most of it. */
struct part {
    struct group_key key;
    const char *name; /* or NULL */
    double count, ns;
    double amount; /* bytes, or a kernel's threads */
    double hidden; /* the share of its time in which a kernel ran */
};

struct step {
    const struct run *run;
    int ranks, hosts;
    int64_t steps; /* in the run */
    double ns;     /* on the slowest rank */
    struct groups parts;
    int peers;          /* the most that a rank sends to */
    bool shares_gpus;   /* so `ns` is not what it would be on a GPU for each rank */
    const char *device; /* or NULL */
    double copy_rate;   /* of its memory, in bytes a second; or 0 */
    double link_rate;   /* likewise, of its link to the host */
};

/* Chooses the anchor if there is none yet, so that all runs of a program count the same steps. */
bool step_observe(struct step *step, const struct run *run, struct anchor *anchor, GError **error);

#endif
