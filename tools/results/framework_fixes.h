/* The fixes of findings in the words of Python frameworks. The analyses know only CUDA's words. */
#ifndef WARPTRACE_RESULTS_FRAMEWORK_FIXES_H
#define WARPTRACE_RESULTS_FRAMEWORK_FIXES_H

#include "tools/results/document.h"

/* Replaces the finding's fix, if the framework of its site has one of its own. */
void framework_fix_apply(struct finding *finding);

/* What the user of the framework must do so that a kernel gets source lines; or NULL. */
const char *framework_way_to_lines(enum framework framework);

#endif
