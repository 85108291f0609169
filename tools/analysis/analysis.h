/* An analysis visits the processes of a run one at a time, keeps a summary, and at the end adds
 * findings and tables to a document. It prints nothing. A new one is a file here, a declaration
 * below, and a mention in the commands that run it. */
#ifndef WARPTRACE_ANALYSIS_ANALYSIS_H
#define WARPTRACE_ANALYSIS_ANALYSIS_H

#include "tools/analysis/timeline.h"
#include "tools/db/selection.h"
#include "tools/output/document.h"

struct study {
    const struct selection *selection;
    struct document *document;
    bool wants_tables;
    bool wants_all; /* findings, however small */

    int gpu_processes; /* that have a steady state */
    int hidden;        /* findings */
};

/* The visits that an analysis does not need are NULL. */
struct analysis {
    void *(*start)(void);
    void (*visit_memory)(void *state, struct db *db, const struct process *process);
    void (*visit_tables)(void *state, struct db *db, const struct process *process);
    void (*visit_timeline)(void *state, const struct timeline *timeline);
    void (*finish)(void *state, struct study *study); /* frees the state */
};

extern const struct analysis summary_analysis, coalescing_analysis, gaps_analysis,
    transfers_analysis;

/* Visits the memory run, then the timeline run. The list ends with NULL. */
bool study_run(struct study *study, const struct analysis *const *analyses, GError **error);

/* Takes over a finding, and drops it if it is too small to mention. */
void study_add(struct study *study, struct finding finding);

#endif
