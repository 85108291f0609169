/* Why a job hung or crashed, and what it does wrong even where it finishes. */
#ifndef WARPTRACE_ANALYSES_DEBUG_FAULTS_H
#define WARPTRACE_ANALYSES_DEBUG_FAULTS_H

#include "tools/analyses/analysis.h"

/* Adds the outcome and the faults to the context's document, whose findings must exist. With
 * `in_depth` it adds where everyone stands, the device memory, and what was not checked. */
bool faults_find(struct analysis_context *context, bool in_depth, GError **error);

/* The same without depth, among other analyses. */
extern const struct analysis faults_analysis;

#endif
