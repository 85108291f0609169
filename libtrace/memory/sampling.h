/* Chooses which launches and which blocks the memory pass measures. Needs no GPU. */
#ifndef WARPTRACE_MEMORY_SAMPLING_H
#define WARPTRACE_MEMORY_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

#include "libtrace/format/records.h"

#define SAMPLED_BLOCKS 256 /* about how many of a large grid */
#define SHAPES_PER_KERNEL 16

/* Counts a launch and says whether to measure it: the 1st, 8th, 64th, ... with each of a kernel's
 * first shapes, and the same for all its later shapes together. The caller serialises calls. */
bool sampling_wants(const struct launch_shape *shape);

/* The distance between sampled blocks. It shares no factor with the grid's sides, so that the
 * samples do not all fall into one row or column. */
uint64_t sampling_block_stride(const uint32_t grid[3]);

#endif
