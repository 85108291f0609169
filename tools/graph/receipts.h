/* Sends remedies to other threads and ranks. The edits that a worker has made stay there until they
 * are replayed, and rank 0 has only a *receipt* for them. They apply before the edits that rank 0
 * has made to the same nodes. */
#ifndef WARPTRACE_GRAPH_RECEIPTS_H
#define WARPTRACE_GRAPH_RECEIPTS_H

#include "tools/graph/remedy.h"

/* Moves the writer's edits to the reader's remedy, with the wire's offset for their nodes. */
void remedy_wire(struct wire *wire, struct remedy *remedy);

/* Frees the edits for which this worker has given receipts. */
void remedy_forget_kept(void);

/* Rank 0 writes each worker's share of a remedy to that worker's wire. The worker reads it. */
void remedy_put_shares(struct wire *wires, const struct remedy *remedy, const struct graph *graph);
struct remedy remedy_take_share(struct wire *wire);

#endif
