#include "tools/analysis/pattern.h"

#include <glib.h>
#include <string.h>

#define STRUCT_BYTES_MOST 64 /* a longer stride is more likely a row than a struct */

struct pattern pattern_of(const uint64_t addresses[WARP_LANES], uint32_t lanes, unsigned width)
{
    uint64_t steps[WARP_LANES];
    int count = 0;
    for (int lane = 1; lane < WARP_LANES; lane++) {
        uint64_t low = MIN(addresses[lane - 1], addresses[lane]);
        uint64_t high = MAX(addresses[lane - 1], addresses[lane]);
        if ((lanes >> (lane - 1) & 3) == 3 && high > low)
            steps[count++] = high - low;
    }
    for (int i = 0; i < count; i++) {
        int same = 0;
        for (int j = 0; j < count; j++)
            same += steps[j] == steps[i];
        if (2 * same > count)
            return (struct pattern){steps[i] <= width               ? PATTERN_MISALIGNED
                                    : steps[i] <= STRUCT_BYTES_MOST ? PATTERN_SHORT_STRIDE
                                                                    : PATTERN_LONG_STRIDE,
                                    steps[i]};
    }
    return (struct pattern){PATTERN_SCATTERED, 0};
}

const char *pattern_name(enum pattern_kind kind)
{
    return kind == PATTERN_SCATTERED    ? "scattered"
           : kind == PATTERN_MISALIGNED ? "misaligned"
                                        : "strided";
}

static bool is_fortran(const char *file)
{
    const char *dot = file ? strrchr(file, '.') : NULL;
    return dot && (g_ascii_tolower(dot[1]) == 'f' || g_ascii_strcasecmp(dot, ".cuf") == 0);
}

const char *pattern_fix(enum pattern_kind kind, bool is_openacc, const char *file)
{
    if (kind == PATTERN_SCATTERED)
        return "Sort or renumber the data so that neighbouring threads use neighbouring elements.";
    if (kind == PATTERN_MISALIGNED)
        return "Start each row on a multiple of 32 bytes, and let a whole warp work along one row.";
    if (kind == PATTERN_SHORT_STRIDE)
        return "Store each member in an array of its own, in place of an array of structs, or let "
               "neighbouring threads take neighbouring elements.";
    if (is_fortran(file))
        return is_openacc ? "Make the loop over the first array index the innermost, vector loop."
                          : "Let threadIdx%x walk the first array index.";
    return is_openacc
               ? "Make the loop over the last, fastest array index the innermost, vector loop."
               : "Let threadIdx.x walk the last, fastest array index, so that neighbouring "
                 "threads touch neighbouring elements.";
}
