/* Writes a run in the formats of other tools. Both read one process at a time, row by row, and
 * heed the selection's filter. A failure to write is left in `out`. */
#ifndef WARPTRACE_OUTPUT_EXPORT_EXPORT_H
#define WARPTRACE_OUTPUT_EXPORT_EXPORT_H

#include <stdio.h>

#include "tools/trace/selection.h"

struct event_counts {
    int64_t events, flows;
    int64_t shortened; /* so that they nest */
};

/* Trace Event JSON. The warnings go into its metadata. */
bool export_events(const struct selection *selection, const GArray *warnings, FILE *out,
                   struct event_counts *counts, GError **error);

enum folded_part {
    FOLDED_GPU = 1 << 0,
    FOLDED_HOST = 1 << 1,
    FOLDED_MPI = 1 << 2
};

/* Folded stacks in nanoseconds, summed over the processes. `lines` gets their number. */
bool export_folded(const struct selection *selection, unsigned parts, FILE *out, int64_t *lines,
                   GError **error);

#endif
