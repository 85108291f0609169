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

void gathering_init(struct gathering *gathering, const struct selection *selection,
                    const struct document *document);

/* The analysis that fills this gathering. */
struct analysis_instance gathering_analysis(struct gathering *gathering);

/* Call this after the analyses, which leave the critical path in the document. */
void gathering_add_path(struct gathering *gathering);

void gathering_clear(struct gathering *gathering);

#endif
