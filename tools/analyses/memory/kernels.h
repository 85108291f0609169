/* What the memory pass and the timeline say about each kernel. memory_pass.c reads the measured
 * launches, launches.c matches the timeline's launches with them, and the other files of this
 * folder make findings and tables. ../kernels/analysis.c calls them. */
#ifndef WARPTRACE_ANALYSES_MEMORY_KERNELS_H
#define WARPTRACE_ANALYSES_MEMORY_KERNELS_H

#include "tools/analyses/common/totals.h"
#include "tools/analyses/memory/model.h"

/* Keyed by kernel, line, space and op. */
struct line {
    struct group_key key;
    struct traffic traffic;

    /* These describe its instruction with the most excess, or else with the most requests. */
    enum pattern_kind pattern;
    double pattern_weight;
    const struct site *array_site;

    double lone_weight; /* its requests, each divided by its lanes */
    double urgency;     /* orders the table */
};

/* The wasteful instructions that have one fix. Keyed by kernel, space and pattern. */
struct problem {
    struct group_key key;
    struct instruction worst;
    double worst_weight;
    struct traffic traffic;
    GPtrArray *lines;
    const struct site *launch_site;
    bool is_notable; /* compared with all the traffic of some launch */
    struct totals measured, saving;
    int64_t covered_ns; /* the time of the launches that have it */
};

struct part { /* of one measured launch's waste */
    struct problem *problem;
    double waste, excess;
};

struct array_use { /* addresses of global memory that one launch loads, or stores */
    uint64_t first, end;
    bool is_stored;
    double bytes;            /* of all its accesses */
    const struct site *site; /* of one of them */
};

struct measurement {
    const struct shape *shape;
    const struct site *site;
    const struct process *process;
    int64_t ordinal;
    struct demand demand;
    GArray *parts;      /* struct part, or NULL */
    GArray *array_uses; /* struct array_use, or NULL */
};

struct low_occupancy {
    struct totals saving;
    double worst_ns; /* the largest saving of one launch, which the rest describes */
    const struct shape *shape;
    struct occupancy occupancy;
    double multiprocessors;
    int64_t covered_ns;
};

struct serial_launches {
    struct totals saving;
    int64_t covered_ns;
    const struct shape *shape; /* of the first one */
};

/* Sums over some launches of a kernel. */
struct launch_sums {
    double ns, warps;
    double warp_ns;     /* times the warps that a multiprocessor can have */
    double filled_ns;   /* if the blocks could be spread evenly over the multiprocessors */
    double starting_ns; /* that it takes only to start the launches and their blocks */

    /* From the memory pass: */
    double needed_bytes;
    double memory_ns, wasted_ns; /* that memory is busy, and the part that wasted sectors take */
    double other_savings_ns;     /* of the findings of this folder */

    bool is_disturbed; /* Other work has shared the GPU, or only a part of the run was recorded. */
};

/* Keyed by name. */
struct kernel {
    struct group_key key;
    const struct shape *shape; /* of its longest launch, else of any */
    const char *library;       /* that it belongs to, or NULL */
    enum framework framework;  /* through which it is launched */
    bool is_openacc;

    GArray *measurements; /* or NULL; see struct measured_kernel */
    double measured_launches, blocks, sampled_blocks;
    struct traffic traffic[3];       /* of the measured launches, by space */
    const struct site *busiest_site; /* of the line with the largest `lone_weight`, or NULL */
    double busiest_weight;

    int64_t launches, ns;
    const struct process *process; /* the one being visited */
    int64_t ordinal;               /* counts the launches in that process */
    int64_t longest_ns, longest_ordinal;
    const struct process *longest_process;
    struct occupancy occupancy; /* of the longest launch */
    double requested_bytes, bandwidth;
    double bound_ns[BOUND_COUNT];
    struct kernel_time {
        double ns, limit_ns; /* see struct launch_estimate */
    } steady, whole_run;
    struct low_occupancy low_occupancy[LIMITER_COUNT];
    struct serial_launches serial[SERIAL_COUNT];
    GPtrArray *problems; /* or NULL */

    /* Only if the trace has the code of kernels: */
    struct totals time;         /* of the launches, with a remedy that removes all of it */
    struct limit sampled_limit; /* what samples add to the model; it has no command */

    struct device device;         /* only its numbers are valid */
    struct launch_sums sampled;   /* in the processes that have samples */
    struct launch_sums unsampled; /* in the others; empty without code and without a memory pass */
};

/* The launches that the kernel's samples or counts are set against. */
static inline const struct launch_sums *kernel_basis(const struct kernel *kernel)
{
    return kernel->sampled.ns > 0 ? &kernel->sampled : &kernel->unsampled;
}

/* Kernels that could be fused. Keyed by the kernel and the site of the first launch that loads. */
struct chain {
    struct group_key key;
    GPtrArray *members;           /* short names */
    struct array_use store, load; /* of the first array that is passed */
    struct totals saving;
    int64_t covered_ns;
};

/* The sums of all measured launches for one instruction. Keyed by its position. */
struct measured_op {
    struct group_key key;
    struct traffic traffic;
    double span_bytes; /* of the addresses of one launch, at most */
};

/* Keyed by a process and the id of a row of its table `code`. */
struct measured_code {
    struct group_key key;
    struct groups ops;
    double warps;      /* of the launches that have run it */
    int64_t launch_id; /* the one that was counted last */
};

/* Keyed by name. It does not change after the memory pass, so all processes can read it. */
struct measured_kernel {
    struct group_key key;
    GArray *measurements;
};

/* Of the whole run, or of one process of the timeline. The latter has no lines or codes, and its
 * problems have only their savings. */
struct kernels {
    struct groups kernels, lines, problems, chains, handovers, measured_codes;
    struct groups measured;            /* struct measured_kernel */
    const struct groups *all_measured; /* for one process: `measured` of the whole run */
    bool has_code;                     /* in some process of the selection */
};

#define FUSION_STEPS_MAX 32

struct fusion_step { /* one piece of work on a stream */
    const struct work *launch;
    const struct kernel *kernel;
    const struct measurement *measurement; /* NULL unless it is a kernel that mostly moves data */
    bool has_joined;                       /* a chain */
    double saved_bytes[2];                 /* of its loads, and of its stores */
};

/* The latest launches of a stream that mostly move data. Keyed by device and stream. */
struct fusion_run {
    struct group_key key;
    guint count;
    struct fusion_step steps[FUSION_STEPS_MAX];
    struct chain *chain; /* or NULL */
};

void fusion_add_access(struct measurement *measurement, const struct instruction *access);
void fusion_add_step(struct kernels *kernels, struct fusion_run *run, struct fusion_step next);
void fusion_add_findings(struct kernels *kernels, struct analysis_results *results);
void fusion_clear(struct kernels *kernels);

static inline bool kernel_is_serial(const struct kernel *kernel)
{
    int64_t ns = 0;
    for (enum serial kind = 0; kind < SERIAL_COUNT; kind++)
        ns += kernel->serial[kind].covered_ns;
    return 2 * ns > kernel->ns;
}

struct kernel *kernel_of(struct kernels *kernels, const struct shape *shape,
                         const struct site *site);

void memory_pass_visit(struct kernels *kernels, const struct batch *batch);
void launches_visit(struct kernels *kernels, const struct timeline *timeline);

/* Adds what launches_visit has found in one process to the reader's kernels. */
void kernels_wire(struct wire *wire, struct kernels *kernels);

/* The memory pass has no times of the timeline. So a filter on events hides all kernels of which
 * the timeline shows no launch. */
static inline bool kernel_is_shown(const struct kernel *kernel,
                                   const struct analysis_context *context)
{
    return kernel->launches || !analysis_hides_events(context) || !analysis_timeline_run(context);
}

/* A line in the kernel, with the call path of the launch as its callers. */
struct site site_in_kernel(const struct kernel *kernel, const struct site *line,
                           const struct site *launch);

/* Such as "the kernel NAME and 2 others like it", for `count` kernels with one finding. */
const char *kernel_words(const struct kernel *kernel, int64_t count);

/* If the line is unknown, a sentence that says how to get it, after a space. Else it is empty. */
const char *kernel_line_hint(const struct kernel *kernel, const struct site *line);

void serial_add_findings(const struct kernels *kernels, struct analysis_results *results);
void access_add_findings(const struct kernels *kernels, struct analysis_results *results);
void occupancy_add_findings(const struct kernels *kernels, struct analysis_results *results);
const char *limiter_name(enum limiter limiter); /* NULL for LIMITER_NONE */
void tables_add(struct kernels *kernels, struct analysis_results *results);

/* A kernel is judged by its launches in steady state, if it has any. */
static inline struct kernel_time kernel_judged_time(const struct kernel *kernel)
{
    return kernel->steady.ns > 0 ? kernel->steady : kernel->whole_run;
}

/* What bounds most of the kernel's time, in the words of the table. NULL if that is not known. */
const char *kernel_bound_name(const struct kernel *kernel);
enum bound kernel_bound(const struct kernel *kernel);

/* The command that profiles the kernel's longest launch. It must have one. Interned. */
const char *kernel_ncu_command(const struct kernel *kernel);

/* Fills `results->kernel_limits`. */
void limits_add(const struct kernels *kernels, struct analysis_results *results);

#endif
