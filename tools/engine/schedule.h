/* Reads the selected runs once, and hands each batch to the analyses that need it.
 *
 * Many processes are read at once. Each analysis is a stage of a pipeline, and so runs beside the
 * others. Only the analyses that read tables share a stage, because a batch has one connection.
 * The processes' graphs are linked while the first analyses finish, until one needs the graph. */
#ifndef WARPTRACE_ENGINE_SCHEDULE_H
#define WARPTRACE_ENGINE_SCHEDULE_H

#include "tools/analyses/analysis.h"

/* `instances` has struct analysis_instance. Those with a `start` get a new state. */
bool schedule_run(const struct analysis_context *context, GArray *instances,
                  struct document *document, GError **error);

#endif
