/* The analysis that gathers what the page shows besides findings and tables. */
#ifndef WARPTRACE_OUTPUT_VIEW_GATHER_H
#define WARPTRACE_OUTPUT_VIEW_GATHER_H

#include "tools/output/view/charts.h"
#include "tools/output/view/scene.h"

struct gathering {
    const struct document *document;
    struct scene scene;
    struct charts charts;
    struct pairing *pairing;
    const struct timeline *timeline; /* in hand */
    GArray *arrows;                  /* that it has completed */
};

/* Fills the gathering that is the context's harvest. */
extern const struct analysis gather_analysis;

/* Also makes it the context's harvest, and the context want what the page needs. */
void gathering_init(struct gathering *gathering, struct analysis_context *context);

/* After the context, which leaves the critical path in its document. */
void gathering_add_path(struct gathering *gathering);

void gathering_clear(struct gathering *gathering);

#endif
