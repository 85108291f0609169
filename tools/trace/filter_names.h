/* Finds the kernels and NVTX ranges that patterns stand for, and lists those that there are. */
#ifndef WARPTRACE_TRACE_FILTER_NAMES_H
#define WARPTRACE_TRACE_FILTER_NAMES_H

#include "tools/db/schema.h"
#include "tools/trace/filter.h"

/* Both add to the filter's `unmatched`, and fail if no pattern matches. */
bool names_find_kernels(struct filter *filter, const struct selection *selection, GError **error);
bool names_find_ranges(struct filter *filter, const struct selection *selection, GError **error);

#define RANGES "FROM main.nvtx_event WHERE NOT is_mark AND " OF_PROCESS("id")

/* Each kind of range of a process: the ids of its domain and name, and then their texts. */
#define RANGE_NAMES                                                                       \
    "SELECT domain, name, d.text, n.text FROM (SELECT DISTINCT domain, name " RANGES ") " \
    "LEFT JOIN string d ON d.id = domain LEFT JOIN string n ON n.id = name"

/* `domain` and `name` may be NULL. */
bool range_matches(const char *pattern, const char *domain, const char *name);

#define NO_MATCH(error, ...) (g_set_error(error, FILTER_ERROR, 0, __VA_ARGS__), false)

#endif
