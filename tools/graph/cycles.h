/* Cuts the cycles of a graph, at edges that do not depend on how it is split into shards. */
#ifndef WARPTRACE_GRAPH_CYCLES_H
#define WARPTRACE_GRAPH_CYCLES_H

#include "tools/graph/graph.h"

/* All ranks of the team must call this. The arrays hold nodes of this shard. `blocked` has all that
 * were reached and cannot be ordered, without ghosts. The search for cycles begins at `starts`.
 * Each node that loses an edge is appended to `cut`. */
void cycles_cut(struct graph *graph, const GArray *blocked, const GArray *starts, GArray *cut);

#endif
