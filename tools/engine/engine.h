/* Runs the analyses that a command asks for, and applies the rank filter to their document. */
#ifndef WARPTRACE_ENGINE_ENGINE_H
#define WARPTRACE_ENGINE_ENGINE_H

#include "tools/analyses/analysis.h"
#include "tools/trace/distributed/workers.h"

/* `extra` is a further analysis that the command brings, or NULL. What one rank's fix saves depends
 * on all the others, so the analyses that make findings see all ranks, whatever the filter says. */
bool engine_run(const struct analysis_context *context, const struct analysis_instance *extra,
                struct document *document, GError **error);

/* Runs only this analysis, over one timed run without a filter. */
bool engine_visit(const struct run *run, struct analysis_instance instance, GError **error);

/* For workers_join. */
extern const struct worker_task digest_task;

#endif
