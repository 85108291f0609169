/* Works out how long a run would take, from its sealed graph. */
#ifndef WARPTRACE_GRAPH_REPLAY_H
#define WARPTRACE_GRAPH_REPLAY_H

#include "tools/graph/shards.h"

struct replay {
    struct remedy *remedies[2]; /* either may be NULL */
    double end;                 /* of the run, with both remedies applied */
};

/* Sets the `end` of each replay, using all cores. The graph does not change. */
void replay_all(struct links *links, struct replay *replays, guint count);
shard_job replay_job;

#endif
