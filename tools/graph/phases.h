/* The collectives of all ranks cut a run into *phases*. This fills those members of struct links.
 */
#ifndef WARPTRACE_GRAPH_PHASES_H
#define WARPTRACE_GRAPH_PHASES_H

#include "tools/graph/links.h"

struct phase_ends { /* as rank 0 collects them, in any order; a zeroed struct is empty */
    GArray *collectives;
    struct sequence nodes;
};

/* `nodes` has, for each of some collectives, the uint32_t node of each rank. */
void phase_ends_add(struct phase_ends *ends, const struct links *links, const GArray *nodes);

/* All ranks of the team must call this. It clears `ends`. */
void phase_ends_finish(struct phase_ends *ends, struct links *links);

#endif
