/* Chooses the runs of a trace that a command reads, and collects the warnings about them. A
 * selection borrows its runs from the trace. */
#ifndef WARPTRACE_TRACE_SELECTION_H
#define WARPTRACE_TRACE_SELECTION_H

#include "tools/base/warnings.h"
#include "tools/trace/trace.h"

struct selection {
    const struct trace *trace;
    const struct run *runs[PASS_COUNT]; /* by pass; any may be NULL, but not all */
    const struct run *stale_memory;     /* if there are memory runs and none matches: the latest */
    const char *stale_reason;
    bool is_all;
    const struct filter *filter;   /* in force, or NULL; see tools/trace/filter.h */
    const struct selection *whole; /* with a filter: the same runs without it */
};

static inline const struct selection *selection_whole(const struct selection *selection)
{
    return selection->whole ? selection->whole : selection;
}

/* `wanted` is a run's number or name, "all" if `all_allowed`, or NULL for the latest timeline
 * run. The latest run of each other pass joins it if program, arguments and rank count are the
 * same. The clocks of the selected timeline runs are aligned. */
bool selection_make(struct selection *selection, const struct trace *trace, const char *wanted,
                    bool all_allowed, GError **error);

/* The timeline run, or else the run of the first other pass. */
static inline const struct run *selection_main_run(const struct selection *selection)
{
    enum pass pass = 0;
    while (pass + 1 < PASS_COUNT && !selection->runs[pass])
        pass++;
    return selection->runs[pass];
}

/* Returns a new array of the selected runs (struct run), with the timeline run first. */
GPtrArray *selection_runs(const struct selection *selection);

/* Adds warnings about lost records, dead or missing ranks, and the probes' notes. */
bool selection_warnings(const struct selection *selection, GArray *warnings, GError **error);

/* Describes an array of processes, as in "rank 3", "ranks 0-2, 5" or, outside MPI, "process 4711".
 * The caller frees the text. */
char *processes_label(const GPtrArray *processes);

#endif
