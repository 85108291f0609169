/* Which call or kernel has waited for which partner in another process. */
#ifndef WARPTRACE_GRAPH_WAITS_H
#define WARPTRACE_GRAPH_WAITS_H

#include "tools/graph/shards.h"

#define SLOW_SEND_NS 20000 /* a send that took this long has needed its receiver */

struct wait {         /* of an MPI call or a kernel of NCCL */
    uint32_t waiter;  /* the node of its end; the node before is its start */
    uint32_t late;    /* the node at which the partner began */
    uint32_t dep;     /* that node, or a join of the same time that also follows other partners */
    uint16_t kind;    /* enum wait_kind */
    uint16_t is_late; /* 0 if the partner was there in time */
    double time;      /* of `late` */
};

/* Returns a node of this shard that stands for any node with this time. `ghosts` has those that
 * were made before, by their originals. */
uint32_t waits_stand_in(struct graph *graph, GHashTable *ghosts, uint32_t node, double time);

/* Makes each waiter, which this shard must hold, follow all its partners. Only the wait for the
 * last partner is stored. Sorts the array. */
void waits_add(struct links *links, GArray *waits, GHashTable *ghosts);

/* Returns a new array of this shard's stored waits in a slab, ordered by node. `kinds` has a bit
 * for each enum wait_kind that is wanted. */
GArray *waits_of_shard(const struct links *links, guint slab, unsigned kinds);

/* The same for all shards, outside a job. */
GArray *waits_of_all(struct links *links, guint slab, unsigned kinds);
shard_job waits_collecting_job;

#endif
