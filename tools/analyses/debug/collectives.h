/* Compares the collective calls that the members of each communicator have made, by their ordinal.
 */
#ifndef WARPTRACE_ANALYSES_DEBUG_COLLECTIVES_H
#define WARPTRACE_ANALYSES_DEBUG_COLLECTIVES_H

#include "tools/analyses/debug/job.h"

struct collectives {
    const struct job *job;
    struct groups comms, parts, calls;
};

struct collectives collectives_new(const struct job *job);
void collectives_clear(struct collectives *collectives);

void collectives_read(struct collectives *collectives, const struct standing *standing,
                      struct reading *reading);

/* After all have been read: adds an `mpi-mismatch` for the first discord on each communicator. */
bool collectives_compare(struct collectives *collectives, struct analysis_results *results,
                         GError **error);

/* After that: true if the member has made the call that this operation is one part of. */
bool collectives_has_joined(const struct collectives *collectives, const struct standing *member,
                            const struct operation *operation);

#endif
