/* The critical path: the chain of work and waiting on which the end of the run depends. */
#ifndef WARPTRACE_GRAPH_CRITICAL_PATH_H
#define WARPTRACE_GRAPH_CRITICAL_PATH_H

#include "tools/graph/graph.h"

/* A stretch of the critical path. If `is_gap` is set, it lies before the node's own time. */
struct link {
    uint32_t node;
    bool is_gap;
    double ns, end;
};

/* Follows the path back from a node, until the time `since` or for at most `most` nodes. */
void critical_path_walk(const struct graph *graph, uint32_t node, double since, uint32_t most,
                        void (*take)(void *state, struct link link), void *state);

/* What the time of a stretch is spent on. */
enum path_kind {
    PATH_KERNELS,
    PATH_COPIES,
    PATH_MEMSETS,
    PATH_NCCL,
    PATH_LAUNCHING,
    PATH_HOST_CODE,
    PATH_PAGE_FAULTS,
    PATH_UNRECORDED,
    PATH_MPI,
    PATH_CUDA_CALLS,
    PATH_KIND_COUNT
};

enum path_kind critical_path_kind(const struct activity *activity, bool is_gap);
const char *path_kind_name(enum path_kind kind);

#endif
