/* Computes the cost of a *request*, which is one memory instruction of one warp. Compiles for the
 * GPU and for the host.
 *
 * `width` is the number of bytes for each lane. It is a power of two, and each address is a
 * multiple of it. */
#ifndef WARPTRACE_PROBES_MEMORY_COST_H
#define WARPTRACE_PROBES_MEMORY_COST_H

#include "libtrace/format/warp.h"

struct cost {
    unsigned actual, ideal; /* sectors, or wavefronts of shared memory */
    unsigned excess;        /* the part of `actual` that lanes with distinct bytes would not need */
    unsigned bytes;         /* how many distinct bytes the lanes access */
};

PORTABLE struct cost global_cost(unsigned lanes, lane_values addresses, unsigned width)
{
    unsigned bytes = width * warp_count(warp_firsts(lanes, lanes, addresses));
    lane_values sectors = warp_masked(addresses, ~(uint64_t)(SECTOR_BYTES - 1));
    unsigned actual = warp_count(warp_firsts(lanes, lanes, sectors));
    unsigned fair = (width * warp_count(lanes) + SECTOR_BYTES - 1) / SECTOR_BYTES;
    struct cost cost = {actual, (bytes + SECTOR_BYTES - 1) / SECTOR_BYTES,
                        actual > fair ? actual - fair : 0, bytes};
    return cost;
}

/* Shared memory serves a warp in groups of lanes whose data fits into one row of banks. If the
 * lanes of a load read the same data in pairs, the groups are twice as large. In one wavefront,
 * each bank delivers one word to all lanes of a group that read it, or performs one atomic
 * operation. */
PORTABLE struct cost shared_cost(unsigned lanes, lane_values addresses, unsigned width,
                                 enum access_op op)
{
    const unsigned row_bytes = SHARED_BANKS * BANK_BYTES;
    const unsigned unit = width > BANK_BYTES ? width : BANK_BYTES;
    lane_values words = warp_masked(addresses, ~(uint64_t)(unit - 1));
    lane_values banks = warp_masked(words, row_bytes - 1);
    unsigned group_size = row_bytes / unit;
    if (group_size < WARP_LANES && op == ACCESS_LOAD &&
        (warp_pairs_agree(lanes, words, 1) || warp_pairs_agree(lanes, words, 2)))
        group_size *= 2;
    struct cost cost = {0, 0, 0, width * warp_count(warp_firsts(lanes, lanes, addresses))};
    for (unsigned first = 0; first < WARP_LANES; first += group_size) {
        unsigned group = lanes & (~0U >> (WARP_LANES - group_size)) << first;
        if (!group)
            continue;
        unsigned served = op == ACCESS_ATOMIC ? group : warp_firsts(lanes, group, words);
        cost.actual += warp_most_alike(lanes, served, banks);
        cost.ideal++;
    }
    cost.excess = cost.actual - cost.ideal;
    return cost;
}

#endif
