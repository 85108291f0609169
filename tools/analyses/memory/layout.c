#include "tools/analyses/memory/layout.h"

#include <glib.h>

#include "libtrace/format/warp.h"

#define MAJORITY 0.6
#define FULL_SHARE 0.8

/* Stores the bytes per thread between each lane and the next that takes part, and returns how many
 * there are. Lanes that share an address, or lie in different rows of the block, say nothing. */
static int strides_of(const struct warp_example *example, uint64_t row_threads,
                      uint64_t strides[WARP_LANES])
{
    int count = 0;
    for (int lane = 0, before = -1; lane < WARP_LANES; lane++) {
        if (!(example->lanes >> lane & 1))
            continue;
        uint64_t here = example->addresses[lane];
        uint64_t there = before < 0 ? here : example->addresses[before];
        uint64_t row = (example->first_thread + lane) / row_threads;
        if (here != there &&
            (row_threads == 1 || row == (example->first_thread + before) / row_threads))
            strides[count++] = (MAX(here, there) - MIN(here, there)) / (lane - before);
        before = lane;
    }
    return count;
}

static uint64_t usual_stride(const uint64_t *strides, int count)
{
    for (int i = 0; i < count; i++) {
        int same = 0;
        for (int j = 0; j < count; j++)
            same += strides[j] == strides[i];
        if (same >= MAJORITY * count)
            return strides[i];
    }
    return 0;
}

struct layout layout_of(const struct warp_example *example, unsigned width, uint64_t row_threads)
{
    const unsigned lanes = example->lanes;
    if (!lanes)
        return (struct layout){0};
    lane_values addresses;
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (int lane = 0; lane < WARP_LANES; lane++) {
        addresses.of[lane] = example->addresses[lane];
        lowest = lanes >> lane & 1 ? MIN(lowest, addresses.of[lane]) : lowest;
        highest = lanes >> lane & 1 ? MAX(highest, addresses.of[lane]) : highest;
    }
    uint64_t strides[WARP_LANES];
    int reach = WARP_LANES - __builtin_clz(lanes) - __builtin_ctz(lanes);
    struct layout layout = {usual_stride(strides, strides_of(example, row_threads, strides)),
                            warp_count(warp_firsts(lanes, lanes, addresses)),
                            warp_count(lanes) < FULL_SHARE * reach};
    if (highest - lowest == (uint64_t)(layout.distinct - 1) * width) /* one run, in any order */
        layout = (struct layout){width, layout.distinct, false};
    return layout;
}
