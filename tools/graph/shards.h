/* Lets rank 0 work on a graph whose shards lie on the ranks of a team.
 *
 * Rank 0 can read any node, because it borrows absent pages. Each of those costs a message there
 * and back. So work on many nodes should be a *job*: a function that all ranks run at once, each on
 * its own shard. */
#ifndef WARPTRACE_GRAPH_SHARDS_H
#define WARPTRACE_GRAPH_SHARDS_H

#include "tools/graph/links.h"
#include "tools/graph/receipts.h"

#define NODES_PER_LOOK_UP 8192 /* so few that their pages stay in memory */

/* `state` is NULL on the workers. */
typedef void shard_job(struct links *links, void *state);

/* All ranks must add the same jobs in the same order, before any is run. */
void shards_add_job(struct links *links, shard_job *job);

/* These are for rank 0. */
void shards_run(struct links *links, shard_job *job, void *state);
void shards_start_borrowing(struct links *links);
void shards_dismiss(struct links *links);

/* Runs jobs and lends pages on a worker, until it is dismissed. */
void shards_serve(struct links *links);

/* For jobs: returns a new array with a struct node for each uint32_t in `ids`. */
GArray *shards_look_up(const struct graph *graph, const GArray *ids);

/* The same outside a job. */
GArray *shards_read_nodes(struct links *links, const GArray *ids);
shard_job shards_reading_job;

/* For jobs: moves the workers' remedies into that of rank 0. */
void shards_join_remedies(struct team team, struct remedy *remedy);

#endif
