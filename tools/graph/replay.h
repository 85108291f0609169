/* Works out how long a run would take, from its sealed graph. */
#ifndef WARPTRACE_GRAPH_REPLAY_H
#define WARPTRACE_GRAPH_REPLAY_H

#include "tools/graph/remedy.h"

/* Takes our own overhead out for good, with `more` of it, and gives all nodes their times without
 * it. Returns the node that then ends the run. */
uint32_t replay_discount(struct graph *graph, struct remedy *more);

struct replay {
    struct remedy *remedies[2]; /* either may be NULL */
    double end;                 /* of the run with both */
};

/* Sets the end of each, on all cores. The graph stays as it is. */
void replay_all(const struct graph *graph, struct replay *replays, guint count);

#endif
