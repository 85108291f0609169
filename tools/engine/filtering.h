/* Runs analyses under a filter, and takes out of their document what it hides. */
#ifndef WARPTRACE_ENGINE_FILTERING_H
#define WARPTRACE_ENGINE_FILTERING_H

#include "tools/analyses/analysis.h"

/* Like analysis_run. What one rank's fix saves depends on all the others, so those analyses that
 * are also in `finders`, which make findings, see all ranks. Both lists end with NULL. */
bool analysis_run_filtered(struct analysis_context *context, const struct analysis *const *analyses,
                           const struct analysis *const *finders, GError **error);

#endif
