/* A table of many ranks shows only its first rows, so a sentence says where the extremes are. */
#ifndef WARPTRACE_ANALYSES_COMMON_SPREAD_H
#define WARPTRACE_ANALYSES_COMMON_SPREAD_H

#include "tools/results/document.h"

/* Of a time in that column of the rows, whose first is the rank. It says nothing of a few. */
void spread_tell(struct document *document, const json_t *rows, size_t column, const char *what);

#endif
