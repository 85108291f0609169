/* The table in device memory that the patch fills during one launch: a slot per instruction.
 * CUDA's atomics take unsigned long long, which uint64_t is not. */
#ifndef WARPTRACE_PROBES_MEMORY_COUNTERS_H
#define WARPTRACE_PROBES_MEMORY_COUNTERS_H

#include "libtrace/probes/memory/blocks.h"
#include "libtrace/probes/memory/bounds.h"

#define GLOBAL_CALLBACK "warptrace_global_access"
#define SHARED_CALLBACK "warptrace_shared_access"
#define LOCAL_CALLBACK "warptrace_local_access"
#define COPY_CALLBACK "warptrace_async_copy"

#define INSTRUCTION_BYTES 16

/* Counting a request is slow, and a long loop makes very many. So only an instruction's first
 * requests are all counted. Then one in 2, 4, 8, ... is, at random and with that weight. */
#define EXACT_REQUESTS (1U << 18)
#define REQUESTS_PER_HALVING (1U << 15)
#define HALVINGS_MAX 24
#define BUSY_SLOTS 256

/* A warp that loads one word so often, and does nothing else, waits for somebody to change it. */
#define POLLS_MIN 32
#define WARPS_PER_BLOCK 32

struct counter {
    unsigned long long key; /* the instruction's address plus its space; 0 while free */
    unsigned long long requests, lanes, bytes, sectors, ideal_sectors, excess; /* in WEIGHT_ONE */
    unsigned long long highest, lowest_inverted;                               /* addresses */
    unsigned op, width, alignments;
    unsigned counted; /* requests, without their weights */

    /* Each is an address plus 1. The anchor is one thread in the middle of the grid, and the
     * others are one step from it. */
    unsigned long long anchor, neighbours[STEP_KINDS];

    unsigned example_score, example_lock;
    struct warp_example example;
};

/* All that it takes to pass a request over. Each half is read and written in one access, and a
 * stale one does no harm. */
struct busy_instruction {
    struct __attribute__((aligned(16))) thinning {
        uint64_t key; /* as in struct counter */
        uint32_t halvings;
        uint32_t open_steps; /* a bit for each step that is not known yet, and one for the anchor */
    } thinning;
    struct __attribute__((aligned(16))) valid_range {
        uint64_t start, bytes; /* of an allocation that the instruction has touched */
    } valid;
};

struct counters { /* the slots follow */
    /* All kernels of a graph get the same pointer, and look for their table in a chain. */
    uint64_t is_in_graph;
    struct counters *next;
    uint64_t function_start, function_size;
    uint32_t grid[3], block[3];

    struct block_plan plan;
    uint64_t slot_count; /* a power of two */
    unsigned long long lost_requests;
    struct bounds bounds;

    uint32_t counts_all;
    struct busy_instruction busy[BUSY_SLOTS]; /* those of the first table serve the whole chain */

    volatile unsigned char *has_polled; /* on the host */
    struct poll {
        unsigned long long address; /* of the last request, if that was a load */
        unsigned repeats;
    } polls[2][WARPS_PER_BLOCK]; /* of the first and the last block */
};

#endif
