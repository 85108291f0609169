/* What one step of an iterative program consists of, averaged over a run.
 *
 * The steps are marked by the *anchor*: of the kernels that matter, the one that runs least often;
 * without kernels an NVTX range; without those an MPI call. The first step is left out as warm-up.
 */
#ifndef WARPTRACE_ANALYSIS_MODEL_STEP_H
#define WARPTRACE_ANALYSIS_MODEL_STEP_H

#include "tools/analysis/groups.h"
#include "tools/db/trace.h"

enum part_kind {
    PART_KERNEL, /* also copies and memsets within a GPU */
    PART_HOST,   /* all that the host does between calls */
    PART_CALLS,  /* starting GPU work */
    PART_UPLOAD,
    PART_DOWNLOAD,
    PART_MESSAGE,
    PART_COLLECTIVE,
    PART_KINDS
};

/* Keyed by site, name and kind. For one step, on the rank where it takes longest. */
struct part {
    struct group_key key;
    double count, ns;
    double amount; /* bytes, or a kernel's threads */
    double hidden; /* the share of its time in which a kernel ran */
};

enum anchor_kind {
    ANCHOR_NONE,
    ANCHOR_KERNEL,
    ANCHOR_RANGE,
    ANCHOR_CALL
};

struct anchor { /* zeroed is none */
    struct group_key key;
    enum anchor_kind kind;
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
