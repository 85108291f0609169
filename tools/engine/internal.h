/* What the files of the engine call in each other. */
#ifndef WARPTRACE_ENGINE_INTERNAL_H
#define WARPTRACE_ENGINE_INTERNAL_H

#include "tools/engine/engine.h"

/* Runs analyses, given as struct analysis_instance, over the selected runs. */
bool schedule_run(const struct analysis_context *context, GArray *instances,
                  struct document *document, GError **error);

/* Replays each candidate's remedy, and moves the findings that matter into the document. */
void ranking_conclude(struct analysis_results *results);

/* Sets a finding's saving and its range, from the time that its replay has gained. */
void savings_set(const struct analysis_results *results, struct finding *finding, double gain_ns);

/* Reduces a finding's call paths to those of its own line, and names their callers. */
void call_paths_list(struct finding *finding);

struct path_place { /* a line's part of the critical path in steady state */
    const struct site *site;
    const char *name; /* of the kernel, the call or the host's function; or NULL */
    enum path_kind kind;
    double ns;
};

/* Adds the table of the critical path, which ends at the node `last`, to the document. Returns its
 * places, the largest first. */
GArray *path_table_add(const struct analysis_results *results, uint32_t last);

/* Closes a document that has its findings. `places` is NULL without a critical path. */
void verdict_add(const struct analysis_results *results, const GArray *places);

#endif
