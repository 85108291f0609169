/* Makes the HTML page of `view`: the files of page/, which are embedded, and the trace's data. */
#ifndef WARPTRACE_OUTPUT_VIEW_PAGE_H
#define WARPTRACE_OUTPUT_VIEW_PAGE_H

#include "tools/analyses/analysis.h"

/* The analyses will fill `report`. Both arguments must outlive the page. */
struct page *page_new(const struct selection *selection, const struct document *report);
void page_free(struct page *page);

/* The analysis that collects the page's timeline and charts. Its state is the page. */
extern const struct analysis page_analysis;

/* Call this after the analyses. `*grain_ns` is the duration below which events were bundled, or 0.
 */
GString *page_html(struct page *page, int64_t *grain_ns);

#endif
