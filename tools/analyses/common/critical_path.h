/* The chain of work and waiting on which the end of the run depends. */
#ifndef WARPTRACE_ANALYSES_COMMON_CRITICAL_PATH_H
#define WARPTRACE_ANALYSES_COMMON_CRITICAL_PATH_H

#include "tools/analyses/analysis.h"

/* A stretch of the chain. It lies before its node's own time if `is_gap`. */
struct link {
    uint32_t node;
    bool is_gap;
    double ns, end;
};

/* Follows the chain back from a node, until a time or for so many nodes. */
void critical_path_walk(const struct graph *graph, uint32_t node, double since, uint32_t most,
                        void (*take)(void *state, struct link link), void *state);

/* What the time of such a stretch goes to, as "kernels" or "host code". Static. */
const char *critical_path_kind(const struct activity *activity, bool is_gap);

struct bound {   /* the place with most of the path in steady state */
    char *words; /* to be freed; NULL if there is no such path */
    double ns, path_ns;
};

/* Adds the part in steady state to the document. */
struct bound critical_path_tell(const struct analysis_context *context, uint32_t last);

#endif
