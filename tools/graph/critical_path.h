/* The critical path: the chain of work and waiting on which the end of the run depends. */
#ifndef WARPTRACE_GRAPH_CRITICAL_PATH_H
#define WARPTRACE_GRAPH_CRITICAL_PATH_H

#include "tools/graph/graph.h"

/* A stretch of the critical path. If `is_gap` is set, it lies before the node's own time. */
struct link {
    uint32_t node;
    uint32_t activity : 31; /* of the node */
    uint32_t is_gap : 1;
    double ns, end;
};

struct walk {      /* back along the path; it has no pointers, so another rank can go on with it */
    uint32_t node; /* the next one */
    uint32_t left; /* how many more nodes it may visit */
    double since, until;
    uint32_t waiter, waiter_activity; /* a join only waits on behalf of the node after it */
};

/* The walk goes from a node, which is no join and has this time, back until the time `since` or for
 * at most `most` nodes. */
struct walk critical_path_start(uint32_t node, double time, double since, uint32_t most);

static inline bool critical_path_goes_on(const struct walk *walk)
{
    return walk->node != ORIGIN && walk->until > walk->since && walk->left;
}

/* Hands over the stretches of the next node, and moves past it. */
void critical_path_step(const struct graph *graph, struct walk *walk,
                        void (*take)(void *state, struct link link), void *state);

/* Does a whole walk. */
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
