/* What the patch needs to check accesses against the allocations, and what it finds.
 *
 * A *stray* is an access outside all allocations. The fault that it may cause takes device memory
 * with it, so the patch writes the evidence to pinned host memory before the access is made. */
#ifndef WARPTRACE_PROBES_MEMORY_BOUNDS_H
#define WARPTRACE_PROBES_MEMORY_BOUNDS_H

#include "libtrace/format/warp.h"

#define EXTENTS_MAX 65536 /* with more allocations nothing is checked */
#define STRAY_SLOTS 32    /* instructions of one launch */

struct extent {
    uint64_t start, end;
};

struct stray_slot {        /* on the device */
    unsigned long long pc; /* 0 while free */
    unsigned long long closeness;
    unsigned long long accesses, highest, lowest_inverted;
    unsigned lock, writes;
};

/* On the host. A fault may cut a write short, so writes take turns between two copies. */
struct stray_evidence {
    uint64_t pc;
    uint64_t writes; /* that are whole; the last is in copies[writes % 2] */
    struct stray_access copies[2];
};

struct bounds {
    const struct extent *extents; /* ascending */
    uint64_t extent_count;
    struct stray_evidence *evidence; /* for each slot; NULL if nothing is checked */
    struct stray_slot slots[STRAY_SLOTS];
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

/* 0 if the access lies in an extent, and else 1 more than the bytes between it and the nearest. */
PORTABLE uint64_t stray_distance(const struct extent *extents, uint64_t count, uint64_t address,
                                 uint64_t width)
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
