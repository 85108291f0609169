/* Points into the recorded run: at an example of each finding, and along the critical path. All of
 * this needs the graph's times as recorded, and its lanes. */
#ifndef WARPTRACE_ENGINE_EPISODES_H
#define WARPTRACE_ENGINE_EPISODES_H

#include "tools/graph/remedy.h"
#include "tools/results/document.h"

/* For each remedy, an occurrence of what it mends: half of the time that it takes away lies in
 * larger ones. One without any gets no process. */
void episodes_of_remedies(const struct graph *graph, struct remedy *const *remedies,
                          struct episode *const *examples, guint count);

/* By time. Neighbours of one kind, process and stream or thread are one episode. */
GArray *episodes_of_path(const struct graph *graph);

#endif
