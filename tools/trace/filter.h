/* Narrows what a command shows to some ranks, a stretch of time, NVTX ranges or kernels.
 * process_filter.h applies a filter to the events of one process.
 *
 * A filter does not change once it is made, so any thread may use it. It is never freed. */
#ifndef WARPTRACE_TRACE_FILTER_H
#define WARPTRACE_TRACE_FILTER_H

#include <jansson.h>

#include "tools/base/spans.h"
#include "tools/trace/distributed/wire.h"
#include "tools/trace/selection.h"
#include "tools/trace/shape.h"

#define FILTER_OPEN_END (INT64_MAX / 2)

struct rank_span {
    int first, last;
};

struct filter_options {
    GArray *ranks; /* struct rank_span */
    bool has_time;
    int64_t from_ns, until_ns;   /* since the run began */
    GPtrArray *ranges, *kernels; /* patterns */
};

struct filter {
    struct filter_options options;
    GHashTable *kernel_names; /* the interned full names that match; NULL for all */
    GPtrArray *unmatched;     /* a text for each rank or pattern that matches nothing */
    char *words;              /* as in "rank 1; NVTX range 'step'" */
    struct selection whole;
    struct run runs[PASS_COUNT]; /* with the chosen ranks only */
};

#define FILTER_ERROR g_quark_from_static_string("warptrace-filter") /* nothing matches */

/* Narrows a selection, whose runs then hold the chosen ranks only. Without options it does nothing.
 * The arrays of the options must stay valid. */
bool filter_apply(struct selection *selection, const struct filter_options *options,
                  GError **error);

/* Describes the filter for the JSON output. Returns a JSON null if there is no filter. */
json_t *filter_as_object(const struct filter *filter);

/* Sends what decides which events are shown, into a zeroed filter. The reader sets `whole`, and
 * calls filter_free_wired. */
void filter_wire(struct wire *wire, struct filter *filter);
void filter_free_wired(struct filter *filter);

bool filter_has_rank(const struct filter *filter, int rank);

/* True if the filter hides some events of a rank that it shows. `filter` may be NULL. */
static inline bool filter_hides_events(const struct filter *filter)
{
    return filter &&
           (filter->options.has_time || filter->options.ranges || filter->options.kernels);
}

/* True unless --kernel hides this kernel. `shape` is NULL for other work. */
static inline bool filter_has_kernel(const struct filter *filter, const struct shape *shape)
{
    return !filter->kernel_names ||
           (shape && g_hash_table_contains(filter->kernel_names, shape->name));
}

#endif
