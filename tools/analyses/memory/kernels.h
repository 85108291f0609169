/* What both passes say about each kernel. measured.c reads the memory pass into this, timed.c joins
 * the timeline, and the other files here put it into words. */
#ifndef WARPTRACE_ANALYSES_MEMORY_KERNELS_H
#define WARPTRACE_ANALYSES_MEMORY_KERNELS_H

#include "tools/analyses/common/tally.h"
#include "tools/analyses/memory/model.h"
#include "tools/base/groups.h"

/* Keyed by kernel, line, space and op. */
struct line {
    struct group_key key;
    struct traffic traffic;
    enum pattern_kind pattern; /* of its instruction with the most excess, else the most requests */
    double pattern_weight;
    const struct site *array_site; /* likewise */
};

/* Keyed by kernel, space and pattern: the instructions that one fix would mend. */
struct fault {
    struct group_key key;
    struct instruction worst;
    double worst_waste;
    struct traffic traffic;
    GPtrArray *lines;
    const struct site *launch_site;
    bool is_notable; /* beside the rest of some launch's traffic */
    struct tally measured, saving;
};

struct part {
    struct fault *fault;
    double waste, excess;
};

struct sample { /* a measured launch */
    const struct shape *shape;
    const struct site *site;
    int rank;
    int64_t ordinal;
    struct demand demand;
    GArray *parts;
};

struct crowding {
    struct tally saving;
    double worst_ns; /* of one launch, which the rest describes */
    const struct shape *shape;
    struct occupancy occupancy;
    double multiprocessors;
};

/* Keyed by name. */
struct kernel {
    struct group_key key;
    const struct shape *shape; /* of its longest launch, else of any */
    const char *library;       /* that it belongs to, or NULL */
    bool is_openacc;

    GArray *samples; /* or NULL */
    double measured_launches, blocks, sampled_blocks;
    struct traffic traffic[3]; /* of the samples, by space */

    int64_t launches, ns;
    const struct process *process; /* being read, and how many launches it has had */
    int64_t ordinal;
    int64_t longest_ns, longest_ordinal;
    const struct process *longest_process;
    struct occupancy occupancy; /* of that launch */
    double requested_bytes, bandwidth;
    double bound_ns[BOUND_COUNT];
    struct crowding crowding[LIMITER_COUNT];
};

struct kernels {
    struct groups kernels, lines, faults;
};

struct kernel *kernel_of(struct kernels *kernels, const struct shape *shape,
                         const struct site *site);

/* The steps of the analysis, whose state is a struct kernels. */
void measured_visit(void *state, struct db *db, const struct process *process);
void timed_visit(void *state, const struct timeline *timeline);

void faults_add_findings(const struct kernels *kernels, struct analysis_results *results);
void crowding_add_findings(const struct kernels *kernels, struct analysis_results *results);
const char *limiter_name(enum limiter limiter); /* NULL for none */
void tables_add(struct kernels *kernels, struct analysis_results *results);
void tables_name_bounds(const struct kernels *kernels, GHashTable *bounds);

#endif
