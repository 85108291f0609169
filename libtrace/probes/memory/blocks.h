/* Chooses the blocks of a launch that are measured. Needs no GPU.
 *
 * Along each axis a block is the first, the last or an inner one. That divides the grid into up to
 * 27 *boxes*: its corners, edges, faces and interior. Each box is sampled separately, so none is
 * missed. The weight of a sampled block is the number of blocks that it stands for. */
#ifndef WARPTRACE_PROBES_MEMORY_BLOCKS_H
#define WARPTRACE_PROBES_MEMORY_BLOCKS_H

#include "libtrace/format/warp.h"

#define SAMPLED_BLOCKS 256 /* roughly how many blocks of a large grid are sampled */
#define BOXES 27
#define WEIGHT_ONE (UINT64_C(1) << 22)

struct block_plan {
    /* Every n-th block of a box is sampled, for an odd n. A number is a multiple of n if its
     * product with the inverse of n is at most `limit`. That test saves a division in each patched
     * instruction. */
    struct box {
        uint64_t inverse, limit;
        uint64_t weight;
    } boxes[BOXES];
};

/* Returns how many blocks are sampled. */
uint64_t blocks_plan(struct block_plan *plan, const uint32_t grid[3], bool takes_all);

/* Returns the block's weight in units of 1 / WEIGHT_ONE, or 0 if the block is not sampled. */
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
    return index * plan->boxes[box].inverse <= plan->boxes[box].limit ? plan->boxes[box].weight : 0;
}

#endif
