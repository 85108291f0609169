/* Sorts the processes of a trace into runs. */
#ifndef WARPTRACE_TRACE_RUNS_H
#define WARPTRACE_TRACE_RUNS_H

#include "tools/trace/trace.h"

/* Sorts an array of struct process into runs. Returns an array of struct run, ordered by number,
 * which owns the runs. */
GPtrArray *runs_of(const GArray *processes);

/* Asks the system to prefetch the file of the run's process with this index, if there is one.
 * Without that, each of SQLite's small reads would wait for the disk. */
void run_read_ahead(const struct run *run, guint index);

#endif
