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

/* Fills the gathering that is the study's harvest. */
extern const struct analysis gather_analysis;

/* Also makes it the study's harvest, and the study want what the page needs. */
void gathering_init(struct gathering *gathering, struct study *study);

/* After the study, which leaves the critical path in its document. */
void gathering_add_path(struct gathering *gathering);

void gathering_clear(struct gathering *gathering);

#endif
