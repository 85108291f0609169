/* Decides what each finding would save, which are worth showing, and which compete. */
#ifndef WARPTRACE_ENGINE_RANKING_H
#define WARPTRACE_ENGINE_RANKING_H

#include "tools/analyses/analysis.h"

/* Replays each candidate's remedy, and moves the findings that matter into the document. */
void ranking_conclude(struct analysis_results *results);

#endif
