/* While a pass goes along the order of each shard, the shards send each other the times for their
 * ghosts. They do that in *rounds*, which were found when the graph was sealed. */
#ifndef WARPTRACE_GRAPH_ROUNDS_H
#define WARPTRACE_GRAPH_ROUNDS_H

#include "tools/base/progress.h"
#include "tools/graph/graph.h"

#define RUNS_PER_PROGRESS 65536

struct crossing {  /* between this shard and another one */
    uint32_t node; /* an original for an export, and a ghost for an import */
    uint32_t shard;
};

/* Notes a round that comes after the runs which are in the order so far. The exports to a shard
 * must be in the order in which that shard lists its imports from here. */
void rounds_add(struct graph *graph, const GArray *exports, const GArray *imports);

/* Writes what a pass knows of an original, or reads that into its ghost. */
typedef void node_wiring(struct wire *wire, uint32_t node, void *state);

struct rounds {   /* of one pass */
    uint64_t due; /* the number of runs before the next round */
    struct team team;
    guint tag;
    node_wiring *wire_node;
    void *state;
    struct cursor all, crossings;
};

struct rounds rounds_open(const struct graph *graph, guint tag, node_wiring *wire_node,
                          void *state);
void rounds_clear(struct rounds *rounds);

void rounds_do_next(struct rounds *rounds);

/* Call it before each run with the number of runs so far, and after the last run. It also reports
 * the progress, in runs. */
static inline void rounds_reach(struct rounds *rounds, uint64_t runs)
{
    if (runs && runs % RUNS_PER_PROGRESS == 0)
        progress_add(RUNS_PER_PROGRESS);
    while (rounds->due == runs)
        rounds_do_next(rounds);
}

#endif
