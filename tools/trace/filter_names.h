/* Finds the kernels and NVTX ranges that a filter's patterns stand for. */
#ifndef WARPTRACE_TRACE_FILTER_NAMES_H
#define WARPTRACE_TRACE_FILTER_NAMES_H

#include "tools/base/groups.h"
#include "tools/trace/filter.h"
#include "tools/trace/lookup.h"

/* For each pattern that matches nothing, both add a text to the filter's `unmatched` that lists the
 * names in the trace. They fail if no pattern matches. */
bool filter_find_kernels(struct filter *filter, const struct selection *selection, GError **error);
bool filter_find_ranges(struct filter *filter, const struct selection *selection, GError **error);

/* True if one of the patterns matches the range. `names` caches the answers for one process. */
struct groups range_names_new(void);
bool range_is_chosen(struct groups *names, struct lookup *lookup, const struct nvtx_event_row *row,
                     const GPtrArray *patterns);

#define NO_MATCH(error, ...) (g_set_error(error, FILTER_ERROR, 0, __VA_ARGS__), false)

#endif
