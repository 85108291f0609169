/* The table in device memory that the patch fills during one launch: a slot per instruction. */
#ifndef WARPTRACE_MEMORY_COUNTERS_H
#define WARPTRACE_MEMORY_COUNTERS_H

#include "libtrace/format/records.h"

#define COUNTER_SLOTS 4096 /* memory instructions of one kernel; more are counted as lost */
#define SECTOR_BYTES 32
#define SHARED_BANKS 32
#define BANK_BYTES 4

#define GLOBAL_CALLBACK "warptrace_global_access"
#define SHARED_CALLBACK "warptrace_shared_access"

struct counter {            /* CUDA's atomics take unsigned long long, which uint64_t is not */
    unsigned long long key; /* the instruction's address plus its space; 0 while free */
    unsigned long long requests, sectors, ideal_sectors;
    unsigned op, width;
    unsigned example_lanes;
    unsigned long long example[WARP_LANES];
};

struct counters {
    unsigned long long block_stride; /* every block whose index is a multiple is sampled */
    unsigned long long lost_requests;
    struct counter slots[COUNTER_SLOTS];
};

#endif
