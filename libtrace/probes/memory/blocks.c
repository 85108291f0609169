#include "libtrace/probes/memory/blocks.h"

#define BOX_SAMPLES_MIN 4

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Returns the multiplicative inverse modulo 2^64. Each step of Newton's method doubles the number
 * of correct bits. */
static uint64_t inverse_of(uint64_t odd)
{
    uint64_t inverse = odd;
    while (odd * inverse != 1)
        inverse *= 2 - odd * inverse;
    return inverse;
}

static uint64_t box_size(const uint32_t grid[3], unsigned box)
{
    uint64_t size = 1;
    for (int axis = 0; axis < 3; axis++, box /= 3) {
        const uint64_t sides[] = {1, grid[axis] > 2 ? grid[axis] - 2 : 0, grid[axis] > 1};
        size *= sides[box % 3];
    }
    return size;
}

uint64_t blocks_plan(struct block_plan *plan, const uint32_t grid[3], bool takes_all)
{
    uint64_t usual_stride = takes_all ? 1 : (uint64_t)grid[0] * grid[1] * grid[2] / SAMPLED_BLOCKS;
    uint64_t sampled = 0;
    for (unsigned box = 0; box < BOXES; box++) {
        uint64_t size = box_size(grid, box);
        uint64_t longest = size / BOX_SAMPLES_MIN;
        uint64_t stride = (usual_stride < longest ? usual_stride : longest) | 1;
        /* The stride shares no factor with the box's size, so the samples do not all fall into one
         * row. */
        while (size && common_divisor(stride, size) != 1)
            stride += 2;
        uint64_t count = (size + stride - 1) / stride;
        plan->boxes[box] = (struct box){
            inverse_of(stride), UINT64_MAX / stride,
            count ? (uint64_t)((double)size / (double)count * (double)WEIGHT_ONE + 0.5) : 0};
        sampled += count;
    }
    return sampled;
}
