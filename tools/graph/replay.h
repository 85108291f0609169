/* Works out how long a run would take, from its sealed graph. */
#ifndef WARPTRACE_GRAPH_REPLAY_H
#define WARPTRACE_GRAPH_REPLAY_H

#include "tools/graph/remedy.h"

/* Removes the recorder's overhead from the graph for good: that of each activity, and the edits in
 * `more`. Recomputes the times of all nodes, and returns the node that then ends the run. */
uint32_t replay_discount(struct graph *graph, struct remedy *more);

struct replay {
    struct remedy *remedies[2]; /* either may be NULL */
    double end;                 /* of the run, with both remedies applied */
};

/* Sets the `end` of each replay, using all cores. The graph does not change. */
void replay_all(const struct graph *graph, struct replay *replays, guint count);

#endif
