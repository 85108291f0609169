/* One memory instruction of one measured launch, and what its addresses say about it. */
#ifndef WARPTRACE_ANALYSES_MEMORY_INSTRUCTION_H
#define WARPTRACE_ANALYSES_MEMORY_INSTRUCTION_H

#include "libtrace/format/records.h"
#include "tools/trace/shape.h"
#include "tools/trace/site.h"

#define LANE_BYTES_MAX 32 /* of one access */

enum pattern_kind {
    PATTERN_CLEAN,
    PATTERN_BROADCAST,
    PATTERN_NEIGHBOURS,       /* a stencil's shifted view of an array */
    PATTERN_MISALIGNED_START, /* from here on they are faults */
    PATTERN_ROW_PITCH,
    PATTERN_NARROW_BLOCK,
    PATTERN_IDLE_LANES,
    PATTERN_STRIDED,
    PATTERN_STRUCTS,
    PATTERN_WRONG_INDEX,
    PATTERN_WRONG_LOOP,
    PATTERN_TRANSPOSE,
    PATTERN_SCATTERED,
    PATTERN_TILE_COLUMN,
    PATTERN_SAME_WORD,
    PATTERN_COUNT
};

struct pattern {
    enum pattern_kind kind;
    uint64_t stride;       /* bytes from one thread to the next along x; 0 if there is no rule */
    enum step_along along; /* what walks through memory in its place, or STEP_KINDS */
};

static inline bool pattern_is_fault(enum pattern_kind kind)
{
    return kind >= PATTERN_MISALIGNED_START;
}

/* For shared memory a "sector" is a wavefront. Scaled up to all blocks. */
struct traffic {
    double requests, lanes, bytes, sectors, ideal, excess;
};

static inline void traffic_add(struct traffic *sum, const struct traffic *more)
{
    *sum = (struct traffic){sum->requests + more->requests, sum->lanes + more->lanes,
                            sum->bytes + more->bytes,       sum->sectors + more->sectors,
                            sum->ideal + more->ideal,       sum->excess + more->excess};
}

struct instruction {
    const struct site *site;
    const struct shape *shape;
    enum access_space space;
    enum access_op op;
    unsigned width; /* bytes per lane */
    struct traffic traffic;
    const struct site *array_site; /* where the example's array was allocated, or NULL */
    uint64_t array_address, array_bytes;
    struct footprint footprint;
    struct pattern pattern;
};

#endif
