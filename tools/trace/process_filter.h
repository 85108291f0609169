/* Decides which events of one process a filter shows. Timelines are marked by these rules, and
 * every reader of rows applies them.
 *
 * --time shows the events that start within it. --range shows the events that start within such a
 * range, but GPU work counts as inside if its launch call does. --kernel shows those kernels, their
 * launch calls and the OpenACC constructs around those calls, and nothing else.
 *
 * Every function accepts NULL for the process filter, and then shows everything. A process filter
 * belongs to the thread that uses its database. Only filter_shows_time and process_filter_free may
 * be called once that database is closed. */
#ifndef WARPTRACE_TRACE_PROCESS_FILTER_H
#define WARPTRACE_TRACE_PROCESS_FILTER_H

#include "tools/trace/filter.h"
#include "tools/trace/lookup.h"

typedef struct process_filter {
    const struct filter *filter;
    int64_t from, until; /* of --time, on the process's own clock */
    struct spans ranges; /* of --range, on that clock; all of time without that flag */

    /* Private: */
    struct db *db;
    int64_t base;
    struct lookup *lookup;
    GHashTable *launches, *constructs; /* the ids that --kernel shows; NULL until needed */
} ProcessFilter;

/* Returns NULL if `filter` is NULL or hides no events. */
struct process_filter *process_filter_new(const struct filter *filter, struct db *db,
                                          const struct process *process);
void process_filter_free(struct process_filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessFilter, process_filter_free)

/* For an NVTX event, a managed event, a host sample, or any other event that no call launched. */
bool filter_shows_time(const struct process_filter *filter, int64_t start);

/* For a copy or a memset, with its row's `call` and `start_ns`. */
bool filter_shows_transfer(struct process_filter *filter, int64_t call, int64_t start);

/* Each of these needs the row's `start_ns`, and the columns that are named beside it. */
bool filter_shows_kernel(struct process_filter *filter,
                         const struct kernel_row *row); /* call, shape */
bool filter_shows_call(struct process_filter *filter, const struct api_call_row *row);
bool filter_shows_acc_event(struct process_filter *filter,
                            const struct acc_event_row *row); /* root */

/* A message goes by its `time_ns`, and a collective by its `post_call`. It needs `kind` too. */
bool filter_shows_comm_op(struct process_filter *filter, const struct comm_op_row *row);

/* Applies --kernel alone, to the id of a shape. This is the only rule for the memory pass: a
 * measured launch and its accesses are shown if its shape is. */
bool filter_shows_shape(struct process_filter *filter, int64_t shape);

#endif
