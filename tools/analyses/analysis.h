/* An analysis visits the events of a run batch by batch, keeps sums, and at the end adds findings
 * and tables to the results. It prints nothing. A new analysis is one file and one row in
 * registry.c. */
#ifndef WARPTRACE_ANALYSES_ANALYSIS_H
#define WARPTRACE_ANALYSES_ANALYSIS_H

#include "tools/analyses/common/host_code.h"
#include "tools/graph/links.h"
#include "tools/results/document.h"
#include "tools/trace/selection.h"

/* How much a command shows. Each level includes the levels before it. */
enum detail {
    DETAIL_FINDINGS,
    DETAIL_TABLES,
    DETAIL_CHARTS /* that only the terminal shows */
};

/* What a command asks for. It does not change while the analyses run. */
struct analysis_context {
    const struct selection *selection;
    enum subject subject;
    enum detail detail;
    bool shows_all;    /* also small findings, and long lists in full */
    bool has_episodes; /* the document gets the critical path and an example of each finding */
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

/* What the engine must read for an analysis. */
enum input {
    INPUT_MEMORY_PASS = 1 << 0, /* batches of the memory run, with `db`; these come first */
    INPUT_TIMELINE = 1 << 1,    /* batches of the timeline run, with `timeline` */
    INPUT_TABLES = 1 << 2,      /* batches of the timeline run, with `db` */
    INPUT_GRAPH = 1 << 3,       /* `finish` uses `results->links` */

    /* Only with INPUT_TABLES alone: `visit` is called for many processes at once. */
    INPUT_ANY_ORDER = 1 << 4
};

/* One process's share of the events, valid during one visit. The filter is applied already. The
 * batches of a process follow each other in order of time. At present each process is one batch. */
struct batch {
    const struct process *process;
    struct db *db;                   /* NULL unless the analysis needs it */
    const struct timeline *timeline; /* NULL in the memory pass, and if no analysis needs it */
    bool is_first, is_last;          /* of its process */
};

/* A finding whose saving the engine has yet to replay. */
struct candidate {
    struct finding finding;
    struct remedy remedy;
};

/* What `finish` adds to, and what it may use from the engine and from earlier analyses. */
struct analysis_results {
    const struct analysis_context *context;
    struct document *document;
    GArray *candidates; /* see analysis_add */
    GError *error;      /* makes the command fail */

    /* The dependency graph with the recorded times. NULL without a timeline run. */
    struct links *links;

    /* From the overview, which finishes first: */
    struct host_codes *host_codes;
    bool shares_gpus;
    bool has_doubts;  /* much time has no finding, or the trace is incomplete */
    double mpi_share; /* of steady state, in which MPI holds up all compute */

    GHashTable *kernel_limits; /* what bounds each kernel, in words, by its interned short name */
};

/* An analysis gets its batches one at a time and in the order of the processes, so its results do
 * not depend on the number of threads. Visits come on any thread and beside the visits of other
 * analyses, so `visit` may change only its own state. The analyses finish one after another, in
 * the order of the registry, also after an error. */
struct analysis {
    const char *name;
    enum subject subject;
    unsigned needs;                                         /* enum input */
    enum detail detail;                                     /* the lowest level at which it runs */
    void *(*start)(const struct analysis_context *context); /* returns the state; may be NULL */
    void (*visit)(void *state, const struct batch *batch);  /* NULL if it needs no batches */
    void (*finish)(void *state, struct analysis_results *results); /* frees what `start` made */
};

/* An analysis with its state. A command can bring one that is not in the registry and has no
 * `start`, to fill a struct of its own. */
struct analysis_instance {
    const struct analysis *analysis;
    void *state;
};

/* The registered analyses that the context asks for, as struct analysis_instance without states. */
GArray *analyses_select(const struct analysis_context *context);

/* Takes over a finding and its remedy. The finding's saving is a rough guess, or SAVING_UNKNOWN. */
void analysis_add(struct analysis_results *results, struct finding finding, struct remedy *remedy);

/* Takes over a finding that is a fault. Faults keep the order in which they come. */
void analysis_add_fault(struct analysis_results *results, struct finding finding);

#endif
