/* What one step of an iterative program consists of, averaged over a run. */
#ifndef WARPTRACE_ANALYSES_MODEL_STEP_H
#define WARPTRACE_ANALYSES_MODEL_STEP_H

#include "tools/analyses/analysis.h"
#include "tools/analyses/model/marker.h"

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
    struct anchor *anchor;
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
                                       struct anchor *anchor);

bool step_observe(struct step *step, const struct run *run, struct anchor *anchor,
                  GError **error); /* TRANSITION */

#endif
