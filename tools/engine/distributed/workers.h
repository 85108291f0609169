/* Under mpirun the ranks share the processes of a run. Rank 0 leads: it opens the trace, asks the
 * others for timelines, analyses those in order and prints. So the findings are those of a single
 * process, and the helpers need nothing but to see the same files. */
#ifndef WARPTRACE_ENGINE_DISTRIBUTED_WORKERS_H
#define WARPTRACE_ENGINE_DISTRIBUTED_WORKERS_H

#include "tools/timeline/timeline.h"

/* True for the one process of a launch that is to do the command, and then call workers_leave. The
 * others return when they have helped as far as they can. */
bool workers_join(void);
void workers_leave(void);

guint workers_count(void);

/* Has a helper read a process of the run, by its `index`. NULL if it falls to the lead, or the
 * helper cannot read it. Any thread may ask. */
struct timeline *workers_read(const struct run *run, guint index, struct db *db,
                              const struct process *process);

#endif
