/* Under mpirun, the ranks share the work of reading a run. Rank 0 opens the trace, asks the other
 * ranks (the workers) for timelines, analyses those in order, and prints. So the findings are the
 * same as without mpirun. The workers only need to see the same files. */
#ifndef WARPTRACE_ENGINE_DISTRIBUTED_WORKERS_H
#define WARPTRACE_ENGINE_DISTRIBUTED_WORKERS_H

#include "tools/timeline/timeline.h"

/* Returns true on the one rank that must run the command, and then call workers_leave. On the other
 * ranks it returns false, after they have served rank 0. */
bool workers_join(void);
void workers_leave(void);

guint workers_count(void);

/* Asks a worker to read the process that has this `index` in the run. Returns NULL if rank 0 should
 * read that process itself, or if the worker cannot. Any thread may call this. */
struct timeline *workers_read(const struct run *run, guint index, struct db *db,
                              const struct process *process);

#endif
