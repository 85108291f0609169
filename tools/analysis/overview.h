/* The few facts about the GPUs that stand above every list of findings. */
#ifndef WARPTRACE_ANALYSIS_OVERVIEW_H
#define WARPTRACE_ANALYSIS_OVERVIEW_H

#include "tools/analysis/timeline.h"
#include "tools/output/document.h"

struct overview {
    int processes, gpu_processes;
    const char *device_name;
    int64_t steady_ns; /* the longest of any process */
    /* Summed over processes and their devices: */
    int64_t device_ns, kernel_ns, idle_ns, others_ns;
    GPtrArray *sharers, *on_host; /* struct process */
};

struct overview overview_new(void);
void overview_add(struct overview *overview, const struct timeline *timeline);
void overview_tell(const struct overview *overview, struct document *document);
void overview_clear(struct overview *overview);

#endif
