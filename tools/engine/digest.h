/* Analyses one process by itself, on any thread or rank. What is left of it is its *digest*:
 * its part of the graph, the extracts of its tables, and the sums of each analysis. Of the part,
 * a worker sends rank 0 only an outline. */
#ifndef WARPTRACE_ENGINE_DIGEST_H
#define WARPTRACE_ENGINE_DIGEST_H

#include "tools/analyses/analysis.h"

/* What is the same for all processes. It does not change while they are analysed. */
struct plan {
    const struct analysis_context *context;
    GArray *instances; /* struct analysis_instance, with the states for the whole run */
    unsigned needs;    /* of all instances together */
    struct sharing *sharing;
    GArray *allotments; /* see shares.h */
    bool is_large;      /* few timelines fit in memory at once, so each needs several threads */
};

/* Makes the states of the instances that have none, and sets `needs`. */
void plan_start(struct plan *plan);

/* Gives the links the jobs of the plan's analyses. */
void plan_add_jobs(const struct plan *plan, struct links *links);

/* Visits the processes of the other passes than the timeline. */
bool plan_visit_other_passes(const struct plan *plan, GError **error);

/* The batch has no timeline yet. */
struct batch batch_open(const struct plan *plan, const struct process *process, bool with_tables);
bool batch_close(struct batch *batch, GError **error);

/* Visits the analyses without `wire` whose needs have the bits `wanted` and none of `unwanted`. */
void batch_visit(const struct plan *plan, struct batch batch, const GPtrArray *extracts,
                 unsigned wanted, unsigned unwanted);

struct digest {
    struct links *part;  /* or NULL */
    GPtrArray *extracts; /* a GArray or NULL for each instance */
    struct wire wire;    /* with the sums */
};

/* Reads the batch's timeline if the plan needs it. If the digest's wire is not local, it gets all
 * that rank 0 needs. */
void digest_make(struct digest *digest, const struct plan *plan, struct batch *batch);

/* Reads the extracts, from the wire that another rank has sent. */
void digest_receive(struct digest *digest, const struct plan *plan, const struct process *process);

/* Moves the part or its outline into `links`, and adds the sums to the plan's states. One thread at
 * a time must call this, in the order of the processes. */
void digest_add(struct digest *digest, const struct plan *plan, struct links *links);

void digest_clear(struct digest *digest);

/* Returns NULL for an analysis without a state. */
void *instance_state_new(const struct analysis *analysis, const struct analysis_context *context);

/* Frees an instance's state, unless its `finish` or a command does that. */
void instance_clear(struct analysis_instance *instance);

#endif
