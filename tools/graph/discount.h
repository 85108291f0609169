/* Removes the recorder's overhead from a sealed graph for good: that of each activity, and what the
 * links' remedy for it says. */
#ifndef WARPTRACE_GRAPH_DISCOUNT_H
#define WARPTRACE_GRAPH_DISCOUNT_H

#include "tools/graph/shards.h"

/* Recomputes the times of all nodes, and returns the node that then ends the run. */
uint32_t discount_overhead(struct links *links);
shard_job discount_job;

#endif
