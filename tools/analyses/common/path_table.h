/* Sums up the critical path in steady state, by kind and by place. */
#ifndef WARPTRACE_ANALYSES_COMMON_PATH_TABLE_H
#define WARPTRACE_ANALYSES_COMMON_PATH_TABLE_H

#include "tools/analyses/analysis.h"

struct bound {   /* the place with most of the path in steady state */
    char *words; /* to be freed; NULL if there is no such path */
    double ns, path_ns;
};

/* Adds the table to the document. `last` is the node at which the path ends. */
struct bound path_table_add(const struct analysis_results *results, uint32_t last);

#endif
