/* What the page's script reads: page/types.js describes it. */
#ifndef WARPTRACE_OUTPUT_VIEW_CONTENT_H
#define WARPTRACE_OUTPUT_VIEW_CONTENT_H

#include "tools/output/view/fit.h"
#include "tools/output/view/gather.h"

/* All but the timeline. Appends the findings' examples, as episodes. */
json_t *content_of_study(const struct gathering *gathering, GArray *examples);

json_t *content_of_timeline(const struct scene *scene, const struct fit *fit);

#endif
