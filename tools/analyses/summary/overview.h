/* The few facts about the GPUs that stand above every list of findings. */
#ifndef WARPTRACE_ANALYSES_SUMMARY_OVERVIEW_H
#define WARPTRACE_ANALYSES_SUMMARY_OVERVIEW_H

#include "tools/analyses/analysis.h"
#include "tools/timeline/idle.h"

struct overview {
    int processes, gpu_processes, ranks;
    const char *device_name;
    int64_t steady_ns; /* the longest of any process */
    /* Summed over processes and their devices: */
    int64_t device_ns, kernel_ns, nccl_ns;
    int64_t host_ns, mpi_ns; /* of ranks without a device */
    int64_t untimed;
    int64_t idle_ns[IDLE_CAUSE_COUNT];
    GPtrArray *sharers, *on_host; /* struct process */
};

struct overview overview_new(void);
void overview_add(struct overview *overview, const struct timeline *timeline);
void overview_tell(const struct overview *overview, struct analysis_context *context);
void overview_clear(struct overview *overview);

#endif
