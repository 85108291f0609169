/* Operations on a value that each lane of a warp holds.
 *
 * On the GPU they are warp votes, which all lanes in the mask `lanes` must call together. On the
 * host the value is an array with one element for each lane. So the code that uses these operations
 * also runs without a GPU, in tests and in the analyses. */
#ifndef WARPTRACE_FORMAT_WARP_H
#define WARPTRACE_FORMAT_WARP_H

#include <stdbool.h>

#include "libtrace/format/records.h"

#ifdef __CUDACC__

#define PORTABLE static __device__ __forceinline__
typedef unsigned long long lane_values;

PORTABLE unsigned warp_count(unsigned lanes)
{
    return __popc(lanes);
}

PORTABLE unsigned warp_lane()
{
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

PORTABLE lane_values warp_masked(lane_values values, uint64_t mask)
{
    return values & mask;
}

PORTABLE unsigned warp_firsts(unsigned lanes, unsigned among, lane_values values)
{
    return __ballot_sync(lanes, __ffs(__match_any_sync(lanes, values) & among) - 1 == warp_lane());
}

PORTABLE unsigned warp_most_alike(unsigned lanes, unsigned among, lane_values values)
{
    unsigned alike = __popc(__match_any_sync(lanes, values) & among);
    unsigned most = 0;
    for (unsigned bit = WARP_LANES; bit; bit /= 2)
        most += __any_sync(lanes, alike >= most + bit) ? bit : 0;
    return most;
}

PORTABLE bool warp_pairs_agree(unsigned lanes, lane_values values, unsigned flip)
{
    unsigned differing = lanes & ~__match_any_sync(lanes, values);
    return !__any_sync(lanes, differing >> (warp_lane() ^ flip) & 1);
}

#else

#define PORTABLE static inline
typedef struct {
    uint64_t of[WARP_LANES];
} lane_values;

PORTABLE unsigned warp_count(unsigned lanes)
{
    return (unsigned)__builtin_popcount(lanes);
}

PORTABLE lane_values warp_masked(lane_values values, uint64_t mask)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        values.of[lane] &= mask;
    return values;
}

PORTABLE unsigned warp_match(unsigned lanes, const lane_values *values, unsigned lane)
{
    unsigned alike = 0;
    for (unsigned other = 0; other < WARP_LANES; other++)
        alike |= (unsigned)(values->of[other] == values->of[lane]) << other;
    return lanes >> lane & 1 ? alike & lanes : 0;
}

/* Returns a mask with one lane for each distinct value: the first of the lanes `among` that has
 * it. */
PORTABLE unsigned warp_firsts(unsigned lanes, unsigned among, lane_values values)
{
    unsigned firsts = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned alike = warp_match(lanes, &values, lane) & among;
        firsts |= alike & -alike;
    }
    return firsts;
}

/* Returns the size of the largest group of lanes `among` that have the same value. */
PORTABLE unsigned warp_most_alike(unsigned lanes, unsigned among, lane_values values)
{
    unsigned most = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned alike = warp_count(warp_match(lanes, &values, lane) & among);
        most = alike > most ? alike : most;
    }
    return most;
}

/* True if each lane has the same value as its partner, the lane whose number differs in the bit
 * `flip`. Inactive lanes are ignored. */
PORTABLE bool warp_pairs_agree(unsigned lanes, lane_values values, unsigned flip)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        if (lanes >> lane & lanes >> (lane ^ flip) & 1 && values.of[lane] != values.of[lane ^ flip])
            return false;
    return true;
}

#endif
#endif
