/* Finds the processes of a run that use one physical GPU, and when any of them had work on it. What
 * looks like a gap to one process may be another's kernel. */
#ifndef WARPTRACE_TIMELINE_SHARING_H
#define WARPTRACE_TIMELINE_SHARING_H

#include "tools/base/spans.h"
#include "tools/trace/trace.h"

struct sharing;

struct sharing *sharing_new(const struct run *run);
void sharing_free(struct sharing *sharing);

/* False if no two processes of the host have work on the same GPU. It reads their files. */
bool sharing_may_occur(const struct run *run, const char *host);

/* The times of all processes on one GPU, in nanoseconds since 1970. */
struct shared_gpu {
    struct spans claimed; /* work was running, or waited for its turn */
    struct spans kernels; /* a kernel was running */
    struct spans unknown; /* a kernel without valid times may have been running */
    bool takes_turns;     /* false under MPS, where kernels of several processes run at once */
    _Atomic int references;
};

void shared_gpu_release(const struct shared_gpu *gpu);

/* Returns NULL if the process had the GPU to itself, or if the GPU has no UUID. The caller releases
 * any other result. Any thread may call this. */
const struct shared_gpu *sharing_find(struct sharing *sharing, const struct process *process,
                                      const char *uuid);

#endif
