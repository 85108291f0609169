/* The data with which the patch checks accesses against the allocations, and its results.
 *
 * A *violation* is an access outside all allocations. It may cause a fault, after which device
 * memory cannot be read. So the patch writes the evidence to pinned host memory before the access
 * is made. */
#ifndef WARPTRACE_PROBES_MEMORY_BOUNDS_H
#define WARPTRACE_PROBES_MEMORY_BOUNDS_H

#include "libtrace/format/warp.h"

#define EXTENTS_MAX 65536  /* with more allocations nothing is checked */
#define VIOLATION_SLOTS 32 /* how many instructions of one launch can report violations */

struct extent {
    uint64_t start, end;
};

struct violation_slot {    /* on the device */
    unsigned long long pc; /* 0 while free */
    unsigned long long closeness;
    unsigned long long accesses, highest, lowest_inverted;
    unsigned lock, writes;
};

/* In pinned host memory. A fault may interrupt a write, so the writes alternate between two
 * copies. */
struct violation_evidence {
    uint64_t pc;
    uint64_t writes; /* completed writes; the last is in copies[writes % 2] */
    struct out_of_bounds_access copies[2];
};

struct bounds {
    const struct extent *extents; /* sorted by address */
    uint64_t extent_count;
    struct violation_evidence *evidence; /* for each slot; NULL if nothing is checked */
    struct violation_slot slots[VIOLATION_SLOTS];
};

/* How many extents start at or below the address. */
PORTABLE uint64_t extents_below(const struct extent *extents, uint64_t count, uint64_t address)
{
    uint64_t below = 0;
    for (uint64_t above = count; below < above;) {
        uint64_t middle = (below + above) / 2;
        if (extents[middle].start <= address)
            below = middle + 1;
        else
            above = middle;
    }
    return below;
}

/* Returns 0 if the access lies inside an extent. Otherwise returns 1 plus the number of bytes
 * between the access and the nearest extent. */
PORTABLE uint64_t distance_out_of_bounds(const struct extent *extents, uint64_t count,
                                         uint64_t address, uint64_t width)
{
    const uint64_t below = extents_below(extents, count, address);
    uint64_t past = UINT64_MAX - 1;
    if (below && address < extents[below - 1].end)
        return extents[below - 1].end - address < width;
    if (below)
        past = address - extents[below - 1].end;
    uint64_t before = below < count ? extents[below].start - address : UINT64_MAX - 1;
    return 1 + (past < before ? past : before);
}

#endif
