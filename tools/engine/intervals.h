/* Finds intervals of the recorded run: an example of each finding, and the critical path. The graph
 * must still have its recorded times, and must know the stream or thread of each node. */
#ifndef WARPTRACE_ENGINE_INTERVALS_H
#define WARPTRACE_ENGINE_INTERVALS_H

#include "tools/graph/remedy.h"
#include "tools/results/document.h"

/* For each remedy, finds a typical occurrence of the problem: half of the time that the remedy
 * removes lies in larger occurrences. If there is none, the example has no process. */
void intervals_of_remedies(const struct graph *graph, struct remedy *const *remedies,
                           struct interval *const *examples, guint count);

/* Returns the critical path in order of time. Neighbouring parts with the same kind, process, and
 * stream or thread are merged. */
GArray *intervals_of_path(const struct graph *graph);

#endif
