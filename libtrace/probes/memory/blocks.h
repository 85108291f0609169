/* Chooses the blocks of a launch that are measured. Needs no GPU.
 *
 * Along each axis a block is the first, the last or an inner one, which cuts the grid into up to 27
 * boxes: its corners, edges, faces and interior. Each box is sampled by itself, so none is missed,
 * and a sampled block counts for the blocks that it stands for. */
#ifndef WARPTRACE_PROBES_MEMORY_BLOCKS_H
#define WARPTRACE_PROBES_MEMORY_BLOCKS_H

#include "libtrace/format/warp.h"

#define SAMPLED_BLOCKS 256 /* about how many of a large grid */
#define BOXES 27
#define WEIGHT_ONE (UINT64_C(1) << 22)

struct block_plan {
    /* A box's every n-th block is sampled, for an odd n. A number is a multiple of n if its product
     * with n's inverse is small, which spares each patched instruction a division. */
    struct box {
        uint64_t inverse, most;
        uint64_t weight;
    } boxes[BOXES];
};

/* Returns how many blocks are sampled. */
uint64_t blocks_plan(struct block_plan *plan, const uint32_t grid[3], bool takes_all);

/* 0 for a block that is not sampled. */
PORTABLE uint64_t block_weight(const struct block_plan *plan, const uint32_t grid[3],
                               const uint32_t block[3])
{
    unsigned box = 0;
    uint64_t index = 0;
    for (int axis = 2; axis >= 0; axis--) {
        bool is_inner = block[axis] > 0 && block[axis] < grid[axis] - 1;
        box = 3 * box + (is_inner ? 1 : block[axis] ? 2 : 0);
        index = is_inner ? index * (grid[axis] - 2) + block[axis] - 1 : index;
    }
    return index * plan->boxes[box].inverse <= plan->boxes[box].most ? plan->boxes[box].weight : 0;
}

#endif
