/* How many events of each kind a run has recorded, for `record` and `doctor`. */
#ifndef WARPTRACE_CMD_COUNTS_H
#define WARPTRACE_CMD_COUNTS_H

#include "tools/trace/trace.h"

enum {
    COUNT_KERNELS,
    COUNT_COPIES,
    COUNT_CUDA_CALLS,
    COUNT_ACC_EVENTS,
    COUNT_MPI_CALLS,
    COUNT_NVTX_EVENTS,
    COUNT_SAMPLES,
    COUNT_STRAYS,
    COUNT_KINDS
};

/* Also returns them in words, which are empty if there is nothing. To be freed. */
char *counts_read(const struct run *run, int64_t counts[COUNT_KINDS]);

#endif
