/* An analysis visits the processes of a run one at a time, keeps a summary, and at the end adds
 * findings and tables to a document. It prints nothing. A new one is a file here, a declaration
 * below, and a mention in the commands that run it. */
#ifndef WARPTRACE_ANALYSES_ANALYSIS_H
#define WARPTRACE_ANALYSES_ANALYSIS_H

#include "tools/analyses/common/host_code.h"
#include "tools/graph/links.h"
#include "tools/results/document.h"
#include "tools/trace/selection.h"

struct analysis_context {
    const struct selection *selection;
    struct document *document;
    bool wants_tables;  /* else it is about all subjects, and may call the run healthy */
    bool wants_verdict; /* as without tables, although it wants them */
    bool wants_all;     /* findings, however small */
    bool wants_path;    /* in the document, and an example of each finding */
    void *harvest;      /* for the one analysis whose results are not for the document */

    /* From the start: */
    struct links
        *links; /* NULL without a timeline; finished, with the recorded times, in `finish` */

    /* For `finish`: */
    struct host_codes *host_codes;
    bool shares_gpus;
    bool has_doubts;    /* about time that no finding covers */
    double mpi_share;   /* of steady state, in which MPI holds up all compute */
    GHashTable *bounds; /* what bounds each kernel, in words, by its short name */
    GArray *candidates; /* see analysis_add */
};

static inline bool analysis_has_verdict(const struct analysis_context *context)
{
    return !context->wants_tables || context->wants_verdict;
}

/* The visits that an analysis does not need are NULL. They come one at a time and in the order of
 * the processes, but on any thread. */
struct analysis {
    void *(*start)(const struct analysis_context *context);
    void (*visit_memory)(void *state, struct db *db, const struct process *process);
    void (*visit_tables)(void *state, struct db *db, const struct process *process);
    void (*visit_timeline)(void *state, const struct timeline *timeline);
    void (*finish)(void *state, struct analysis_context *context); /* frees the state */

    /* Its visit_timeline may run beside those of others, since it changes only its state and does
     * not use the timeline's database. */
    bool visits_apart;

    /* Its finish comes before the others, while the links are being finished; so it leaves those
     * alone. */
    bool finishes_early;

    /* Like visit_tables, but `gather` runs for many processes at once. `take` gets and frees what
     * that has returned. */
    void *(*gather)(struct db *db, const struct process *process);
    void (*take)(void *state, void *gathered, const struct process *process);
};

extern const struct analysis summary_analysis, coalescing_analysis, gaps_analysis, strips_analysis,
    stalls_analysis, transfers_analysis, managed_analysis, ranks_analysis, waits_analysis;

/* Those of `report`. The list ends with NULL. */
extern const struct analysis *const report_analyses[];

/* Visits the memory run, then the timeline run. The list ends with NULL. */
bool analysis_run(struct analysis_context *context, const struct analysis *const *analyses,
                  GError **error);

/* verdict.c */

/* Takes over a finding and its remedy. The finding's saving is a rough guess, or SAVING_UNKNOWN. */
void analysis_add(struct analysis_context *context, struct finding finding, struct remedy *remedy);

/* Takes over a finding that is a fault. Faults keep the order in which they come. */
void analysis_add_fault(struct analysis_context *context, struct finding finding);

/* Replays each remedy for its saving, and puts the findings that matter into the document. */
void ranking_conclude(struct analysis_context *context);

#endif
