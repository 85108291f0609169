/* An analysis visits the events of a run process by process, keeps sums, and at the end adds
 * findings and tables to the results. It prints nothing. A new analysis is one file and one row in
 * registry.c. */
#ifndef WARPTRACE_ANALYSES_ANALYSIS_H
#define WARPTRACE_ANALYSES_ANALYSIS_H

#include "tools/analyses/common/host_code.h"
#include "tools/graph/shards.h"
#include "tools/results/document.h"
#include "tools/trace/process_filter.h"

/* How much a command shows. Each level includes the levels before it. */
enum detail {
    DETAIL_FINDINGS,
    DETAIL_TABLES,
    DETAIL_CHARTS /* charts, which only the terminal shows */
};

/* What a command asks for. It does not change while the analyses run. */
struct analysis_context {
    const struct selection *selection;
    enum subject subject;
    enum detail detail;
    bool shows_all;     /* also small findings, and long lists in full */
    bool has_intervals; /* the document gets the critical path and an example of each finding */
};

/* Only a report on all subjects may call a run healthy. */
static inline bool analysis_has_verdict(const struct analysis_context *context)
{
    return context->subject == SUBJECT_ALL;
}

static inline bool analysis_has_tables(const struct analysis_context *context)
{
    return context->detail >= DETAIL_TABLES;
}

static inline bool analysis_hides_events(const struct analysis_context *context)
{
    return filter_hides_events(context->selection->filter);
}

/* NULL if the selection has only other passes. */
static inline const struct run *analysis_timeline_run(const struct analysis_context *context)
{
    return context->selection->runs[PASS_TIMELINE];
}

/* The input for a pass other than the timeline. Its batches come before the timeline's, with `db`.
 */
#define INPUT_PASS(pass) (1 << (8 + (pass)))

/* What the engine must read for an analysis. */
enum input {
    INPUT_TIMELINE = 1 << 0, /* batches of the timeline run, with `timeline` */
    INPUT_TABLES = 1 << 1,   /* batches of the timeline run, with tables */
    INPUT_GRAPH = 1 << 2,    /* `finish` uses `results->links` */

    /* `visit` is called for many processes at once. It may be combined only with INPUT_TABLES. */
    INPUT_ANY_ORDER = 1 << 3
};

/* The events of one process, valid during one visit. */
struct batch {
    const struct analysis_context *context;
    const struct process *process;

    /* Events that the filter hides are marked in it. NULL outside the timeline run. Unless
     * this analysis needs it, it may be NULL there too, as when another rank has read it. */
    const struct timeline *timeline;

    /* Only for an analysis that needs tables. It must ask `filter` about each row. */
    struct db *db;
    struct lookup *lookup;
    struct process_filter *filter;
    const GArray *extract; /* what the analysis's own `extract` has returned, or NULL */

    /* For an analysis with `wire`: its state for the whole run. Other threads change that, so only
     * what the other passes have left there may be read. */
    const void *whole;
};

/* A finding whose saving the engine has yet to replay. */
struct candidate {
    struct finding finding;
    struct remedy remedy;
    int64_t gain_ns; /* the engine's: by how much the replay ends sooner */
};

/* What is known about how near a kernel, or the copies, come to a limit of the hardware. */
struct limit {
    double explained_share; /* of the time in steady state: near a limit, and with needed work */
    const char *words;      /* interned, such as "its own limit is bandwidth"; or NULL */
    const char *command; /* interned: a sentence with the command that would show more, or NULL */
};

/* What `finish` adds to, and what it may use from the engine and from earlier analyses. */
struct analysis_results {
    const struct analysis_context *context;
    struct document *document;
    GArray *candidates; /* struct candidate; see totals_finding */
    GError *error;      /* makes the command fail */

    /* The dependency graph with the recorded times. NULL without a timeline run. */
    struct links *links;

    /* From the overview, which finishes first: */
    struct host_codes *host_codes; /* The engine frees them. */
    bool has_gpu_work, shares_gpus;
    double busy_ns;                 /* of steady state with recorded work, on the average GPU */
    double kernel_ns;               /* and with kernels */
    double unseen_ns;               /* and with work that is not recorded */
    bool is_calibrated;             /* our overhead was measured on the recording hosts */
    bool is_inconclusive;           /* the trace does not show enough to call the run healthy */
    const struct site *step_marker; /* a call that each step makes once, if there are steps */
    const char *proportion;         /* an interned remark on a short steady state, or NULL */

    /* The engine's own: */
    double overhead_share; /* our overhead, over steady state without it */
    bool hides_large;      /* a finding that is left to --all would save much of steady state */

    struct kernel_codes *kernel_codes; /* from `kernel_code`; `kernels` takes it over */

    /* struct limit, by a kernel's interned short name. The table frees its values. */
    GHashTable *kernel_limits;
    struct limit copy_limit; /* of the copies and memsets that no kernel hides */
    /* The call path at which ranks wait longest for each other, or NULL if none waits. */
    const struct site *longest_wait;
    int64_t mpi_wait_ns; /* of all ranks */
};

/* The results of an analysis do not depend on the number of threads or ranks, in one of two ways:
 *
 * - With `wire`, it visits each process of the timeline run with a new state, on the thread or rank
 *   that has read the process. These states are added up in the order of the processes.
 * - Otherwise it gets its batches one at a time and in that order, all with one state. If it needs
 *   timelines, the ranks of mpirun cannot share the work.
 *
 * Visits come on any thread and beside the visits of other analyses, so `visit` may change only its
 * own state. The analyses finish one after another, in the order of the registry, also after an
 * error. */
struct analysis {
    const char *name;
    enum subject subject;
    unsigned needs;                                         /* enum input */
    enum detail detail;                                     /* the lowest level at which it runs */
    void *(*start)(const struct analysis_context *context); /* makes the state, or is NULL */
    void (*visit)(void *state, const struct batch *batch);  /* NULL if it needs no batches */
    void (*finish)(void *state, struct analysis_results *results);
    size_t state_size; /* without `start`: the engine makes and frees a zeroed state of this size */
    enum subject also; /* a second subject for which it runs, or 0 */

    /* Optional: takes from the tables what `visit` needs. It runs for many processes at once, so
     * long scans belong here. It must not read the timeline's events, which are being linked. The
     * engine frees the result, which may be NULL. */
    GArray *(*extract)(const struct batch *batch);
    void (*wire_element)(struct wire *wire, void *element); /* if an extract has pointers */

    /* Adds the writer's state to the reader's. After that, the writer's state may only be cleared.
     * The nodes in a process's own state count from the start of its part of the graph. */
    void (*wire)(struct wire *wire, void *state);

    /* Frees what a state points to. Without this, `finish` must do that, and must also free a state
     * from `start`. An analysis with `wire` needs it. */
    void (*clear)(void *state);

    shard_job *job; /* that `finish` gives to shards_run, or NULL */
};

/* An analysis with its state. A command can bring an analysis that is not in the registry, with a
 * state of the command's own. Such an analysis has no `start` and no `state_size`. */
struct analysis_instance {
    const struct analysis *analysis;
    void *state;
};

/* The registered analyses that the context asks for, as struct analysis_instance without states. */
GArray *analyses_select(const struct analysis_context *context);

/* Takes over a finding that is a fault. Faults keep the order in which they come. */
void analysis_add_fault(struct analysis_results *results, struct finding finding);

#endif
