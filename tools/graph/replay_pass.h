/* Fetching a large graph costs more than adding up its times. So one pass along the order works out
 * several replays, each in a *track*. */
#ifndef WARPTRACE_GRAPH_REPLAY_PASS_H
#define WARPTRACE_GRAPH_REPLAY_PASS_H

#include "tools/graph/replay.h"

#define TRACKS 4

/* `expiries` has the guint pages of this shard, by their last run. The remedies must be sorted. */
struct replay_pass *replay_pass_begin(const struct graph *graph, const GArray *expiries,
                                      struct replay *replays, guint count);

/* Works out the run with this index in the order. `later` reads the runs after it. */
void replay_pass_run(struct replay_pass *pass, struct run_of_nodes run, uint64_t number,
                     const struct cursor *later);

/* Writes the times of an original, or reads them into its ghost. */
void replay_pass_wire(struct wire *wire, struct replay_pass *pass, uint32_t node);

/* Sets the `end` of each replay to that of this shard, and frees the pass. */
void replay_pass_end(struct replay_pass *pass);

#endif
