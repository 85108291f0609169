/* How the lanes of one real request lie in memory. */
#ifndef WARPTRACE_ANALYSES_MEMORY_LAYOUT_H
#define WARPTRACE_ANALYSES_MEMORY_LAYOUT_H

#include <stdbool.h>

#include "libtrace/format/records.h"

struct layout {
    uint64_t stride;   /* bytes between most neighbouring threads of a row; 0 if there is no rule */
    unsigned distinct; /* addresses */
    bool has_holes;    /* many lanes between its first and its last took no part */
};

/* `row_threads` is the block's size along x. */
struct layout layout_of(const struct warp_example *example, unsigned width, uint64_t row_threads);

#endif
