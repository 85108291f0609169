#include "libtrace/memory/sampling.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define GROWTH 8

struct kernel {
    uint64_t name;
    unsigned shape_count;
    struct launch_shape shapes[SHAPES_PER_KERNEL];
    uint64_t launches[SHAPES_PER_KERNEL + 1];
};

static int compare_kernels(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static struct kernel *kernel_named(uint64_t name)
{
    static void *kernels;
    struct kernel **known = tfind(&name, &kernels, compare_kernels);
    if (known)
        return *known;
    struct kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return NULL;
    kernel->name = name;
    if (tsearch(kernel, &kernels, compare_kernels))
        return kernel;
    free(kernel);
    return NULL;
}

bool sampling_wants(const struct launch_shape *shape)
{
    struct kernel *kernel = kernel_named(shape->name);
    if (!kernel)
        return false;
    unsigned index = 0;
    while (index < kernel->shape_count && memcmp(&kernel->shapes[index], shape, sizeof *shape) != 0)
        index++;
    if (index == kernel->shape_count && index < SHAPES_PER_KERNEL)
        kernel->shapes[kernel->shape_count++] = *shape;
    uint64_t ordinal = ++kernel->launches[index];
    while (ordinal % GROWTH == 0)
        ordinal /= GROWTH;
    return ordinal == 1;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

uint64_t sampling_block_stride(const uint32_t grid[3])
{
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    uint64_t stride = blocks / SAMPLED_BLOCKS;
    if (stride <= 1)
        return 1;
    while (common_divisor(stride, blocks) != 1)
        stride++;
    return stride;
}
