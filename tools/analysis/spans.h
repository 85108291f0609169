/* A union of time intervals that can say quickly how much of any other interval it covers. */
#ifndef WARPTRACE_ANALYSIS_SPANS_H
#define WARPTRACE_ANALYSIS_SPANS_H

#include <glib.h>
#include <stdint.h>

struct spans {
    GArray *items; /* NULL while empty */
};

/* In any order, and they may overlap. */
void spans_add(struct spans *spans, int64_t start, int64_t end);

/* Must be called after the last add, and before a query. */
void spans_seal(struct spans *spans);

int64_t spans_within(const struct spans *spans, int64_t start, int64_t end);
void spans_clear(struct spans *spans);

#endif
