#include "tools/graph/critical_path.h"

void critical_path_walk(const struct graph *graph, uint32_t node, double since, uint32_t most,
                        void (*take)(void *state, struct link link), void *state)
{
    uint32_t waiter = node; /* a join only waits on behalf of the node after it */
    for (double until = TIME(graph, node); node != ORIGIN && until > since && most--;) {
        const struct node *own = NODE(graph, node);
        uint32_t next = graph_follows_dep(graph, own) ? own->dep : own->prev;
        double start = CLAMP(own->time - own->own, since, until);
        double ready = CLAMP(TIME(graph, next), since, start);
        waiter = ACTIVITY_OF(graph, node)->role == ROLE_JOIN ? waiter : node;
        if (until > start)
            take(state, (struct link){node, false, until - start, until});
        if (start > ready)
            take(state, (struct link){waiter, true, start - ready, start});
        until = ready;
        node = next;
    }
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
