/* Puts the page together: the files of page/, which are embedded here, and the trace's data. */
#ifndef WARPTRACE_OUTPUT_VIEW_PAGE_H
#define WARPTRACE_OUTPUT_VIEW_PAGE_H

#include "tools/output/view/gather.h"

struct page {
    GString *html;
    int64_t grain_ns; /* below which events are bundled, or 0 */
};

/* After the gathering's analysis has run. */
struct page page_make(struct gathering *gathering);

#endif
