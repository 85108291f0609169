/* CUDA's rules for what the work of one process must wait for: its stream, the default stream,
 * events, and copies between devices. The functions must be called in the order of the calls. Times
 * are those of the graph. */
#ifndef WARPTRACE_GRAPH_QUEUES_H
#define WARPTRACE_GRAPH_QUEUES_H

#include "tools/graph/graph.h"

#define WAKING_NS 20000 /* how long a call may take to return after its wait */

struct queues {
    struct graph *graph;
    const struct timeline *timeline;
    struct groups streams, contexts;
    GHashTable *events; /* nodes, by handle */
    int device;         /* of the latest work */
    bool has_fences;
};

struct queues queues_new(struct graph *graph, const struct timeline *timeline);
void queues_clear(struct queues *queues);

/* Returns the node that work must wait for, and says why. `start` is when the work did start. */
uint32_t queues_tail_before(struct queues *queues, const struct work *work, double start,
                            enum holder *holder);

/* Makes the work, which now has its node, the last of its stream. */
void queues_append(struct queues *queues, const struct work *work);

/* Makes later work on a stream wait for `node` in the place of the stream's own last work. */
void queues_set_tail(struct queues *queues, int stream, uint32_t node);

/* Applies what a call from `start` to `end` has done. Returns the node that the call itself has
 * waited for, or ORIGIN. */
uint32_t queues_sync(struct queues *queues, const struct sync *sync, double start, double end);

#endif
