/* Says from one warp's addresses why it wastes sectors, and what to change. */
#ifndef WARPTRACE_ANALYSIS_PATTERN_H
#define WARPTRACE_ANALYSIS_PATTERN_H

#include <stdbool.h>
#include <stdint.h>

#include "libtrace/format/records.h"

enum pattern_kind {
    PATTERN_SCATTERED,
    PATTERN_MISALIGNED, /* neighbours are adjacent, but their runs start inside a sector */
    PATTERN_SHORT_STRIDE,
    PATTERN_LONG_STRIDE
};

struct pattern {
    enum pattern_kind kind;
    uint64_t stride; /* bytes between most neighbouring lanes; 0 if scattered */
};

/* `lanes` has a bit for each address that counts, and `width` is the bytes per lane. */
struct pattern pattern_of(const uint64_t addresses[WARP_LANES], uint32_t lanes, unsigned width);

const char *pattern_name(enum pattern_kind kind);
const char *pattern_fix(enum pattern_kind kind, bool is_openacc, const char *file);

#endif
