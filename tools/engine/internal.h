/* What the files of the engine call in each other. */
#ifndef WARPTRACE_ENGINE_INTERNAL_H
#define WARPTRACE_ENGINE_INTERNAL_H

#include "tools/engine/engine.h"

/* Runs analyses, given as struct analysis_instance, over the selected runs. */
bool schedule_run(const struct analysis_context *context, GArray *instances,
                  struct document *document, GError **error);

/* Replays each candidate's remedy, and moves the findings that matter into the document. */
void ranking_conclude(struct analysis_results *results);

struct bottleneck {    /* the place with the largest part of the critical path in steady state */
    const char *words; /* interned; NULL if the path is empty */
    double ns, path_ns;
};

/* Adds the table of the critical path, which ends at the node `last`, to the document. */
struct bottleneck path_table_add(const struct analysis_results *results, uint32_t last);

#endif
