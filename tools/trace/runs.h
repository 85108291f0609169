/* Sorts the processes of a trace into runs. */
#ifndef WARPTRACE_TRACE_RUNS_H
#define WARPTRACE_TRACE_RUNS_H

#include "tools/trace/trace.h"

/* Returns the runs (struct run) of an array of processes, by number. The array owns them. */
GPtrArray *runs_of(const GArray *processes);

/* Has the system fetch the file of a process, if there is one of that index, while others are read.
 * SQLite's small reads would each wait for the disk. */
void run_read_ahead(const struct run *run, guint index);

#endif
