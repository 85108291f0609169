#include "tools/graph/critical_path.h"

struct walk critical_path_start(uint32_t node, double time, double since, uint32_t most)
{
    return (struct walk){node, most, since, time, node, 0};
}

void critical_path_step(const struct graph *graph, struct walk *walk,
                        void (*take)(void *state, struct link link), void *state)
{
    const struct node own = *NODE(graph, walk->node);
    const uint32_t next = graph_follows_dep(graph, &own) ? own.dep : own.prev;
    const double until = walk->until;
    const double start = CLAMP(own.time - own.own, walk->since, until);
    const double ready = CLAMP(TIME(graph, next), walk->since, start);
    if (ACTIVITY(graph, own.activity)->role != ROLE_JOIN) {
        walk->waiter = walk->node;
        walk->waiter_activity = own.activity;
    }
    if (until > start)
        take(state, (struct link){walk->node, own.activity, false, until - start, until});
    if (start > ready)
        take(state, (struct link){walk->waiter, walk->waiter_activity, true, start - ready, start});
    walk->until = ready;
    walk->node = graph_original(graph, next);
    walk->left--;
}

void critical_path_walk(const struct graph *graph, uint32_t node, double since, uint32_t most,
                        void (*take)(void *state, struct link link), void *state)
{
    struct walk walk = critical_path_start(node, TIME(graph, node), since, most);
    while (critical_path_goes_on(&walk))
        critical_path_step(graph, &walk, take, state);
}

enum path_kind critical_path_kind(const struct activity *activity, bool is_gap)
{
    static const enum path_kind works[] = {
        [WORK_KERNEL] = PATH_KERNELS,          [WORK_COPY] = PATH_COPIES,
        [WORK_MEMSET] = PATH_MEMSETS,          [WORK_COMMUNICATION] = PATH_NCCL,
        [WORK_HOST_FUNCTION] = PATH_HOST_CODE, [WORK_PREFETCH] = PATH_CUDA_CALLS,
        [WORK_UNSEEN] = PATH_UNRECORDED};
    static const enum path_kind stretches[] = {[STRETCH_SHORT] = PATH_LAUNCHING,
                                               [STRETCH_HOST_WORK] = PATH_HOST_CODE,
                                               [STRETCH_PAGING] = PATH_PAGE_FAULTS,
                                               [STRETCH_LOADING] = PATH_CUDA_CALLS,
                                               [STRETCH_UNKNOWN] = PATH_UNRECORDED};
    if (activity->role == ROLE_TRANSFER)
        return PATH_NCCL;
    if (activity->role == ROLE_WORK)
        return is_gap ? PATH_LAUNCHING : works[activity->kind];
    if (activity->kind == CALL_MPI && !(is_gap && activity->stretch != STRETCH_SHORT))
        return PATH_MPI;
    if (is_gap)
        return stretches[activity->stretch];
    return activity->kind == CALL_LAUNCH ? PATH_LAUNCHING : PATH_CUDA_CALLS;
}

const char *path_kind_name(enum path_kind kind)
{
    static const char *const names[PATH_KIND_COUNT] = {
        "kernels",   "copies",      "memsets",      "NCCL", "starting work",
        "host code", "page faults", "not recorded", "MPI",  "CUDA calls"};
    return names[kind];
}
