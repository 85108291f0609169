/* Gives each node the same number on all ranks.
 *
 * A rank numbers the nodes of its processes by itself while it reads them, and sends rank 0 only an
 * *outline* of each. Rank 0 numbers all pages and activities in the order of the processes, as it
 * does alone. The other ranks then take over that *layout*. */
#ifndef WARPTRACE_GRAPH_LAYOUT_H
#define WARPTRACE_GRAPH_LAYOUT_H

#include "tools/graph/graph.h"

void layout_put_outline(struct wire *wire, const struct graph *part);

/* Like graph_take, for a part that stays with the wire's sender. */
uint32_t layout_take_outline(struct graph *graph, struct wire *wire);

/* All ranks of the team must call this, after the last part is taken. It cuts the members' pages
 * into slabs, of which a small graph has one. It may replace the graph. Returns a new array with
 * the new number of each page that the graph had, or NULL if no node has moved. */
guint *layout_finish(struct graph **graph, const struct run *run, struct team team);

/* `pages` is from layout_finish. */
static inline uint32_t layout_moved(const guint *pages, uint32_t node)
{
    return pages ? pages[node / PAGE_NODES] * PAGE_NODES + node % PAGE_NODES : node;
}

#endif
