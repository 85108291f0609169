#include "libtrace/core/stacks/python_lines.h"

#define NO_LINE (-128) /* in 3.10 */

#define ENTRY_START 0x80
#define ONE_LINE_KIND 10 /* and the two kinds after it: 0, 1 or 2 lines further */
#define FAR_KIND 13      /* and the kind after it: a number says how many lines further */
#define NO_LINE_KIND 15
#define NUMBER_GOES_ON 0x40
#define NUMBER_BITS 6

/* In 3.9, each pair of bytes leads from the start of one line's code to that of the next. */
static int in_starts(const uint8_t *table, size_t size, int64_t offset)
{
    int64_t line = 0;
    for (size_t at = 0; at + 1 < size && (offset -= table[at]) >= 0; at += 2)
        line += (int8_t)table[at + 1];
    return (int)line;
}

/* In 3.10, each pair is the length of a piece of code, and the step to its line. */
static int in_pieces(const uint8_t *table, size_t size, int64_t offset)
{
    int64_t line = 0;
    for (size_t at = 0; at + 1 < size; at += 2) {
        const int step = (int8_t)table[at + 1]; /* NOLINT(bugprone-signed-char-misuse) */
        line += step == NO_LINE ? 0 : step;
        if ((offset -= table[at]) < 0)
            return step == NO_LINE ? 0 : (int)line;
    }
    return 0;
}

/* The lowest bit is the sign. */
static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    int64_t value = 0;
    for (int shift = 0; at < end && shift < 32; shift += NUMBER_BITS) {
        value |= (int64_t)(*at % NUMBER_GOES_ON) << shift;
        if (!(*at++ & NUMBER_GOES_ON))
            break;
    }
    return value % 2 ? -(value / 2) : value / 2;
}

/* From 3.11 on, the first byte of an entry has its kind, and its length in units of two bytes. */
static int in_locations(const uint8_t *table, size_t size, int64_t offset)
{
    int64_t line = 0;
    for (const uint8_t *at = table; at < table + size; at++) {
        if (!(*at & ENTRY_START))
            continue;
        const int kind = *at >> 3 & 15;
        if (kind >= ONE_LINE_KIND && kind != NO_LINE_KIND)
            line += kind < FAR_KIND ? kind - ONE_LINE_KIND : signed_number(at + 1, table + size);
        if ((offset -= (int64_t)2 * (*at % 8 + 1)) < 0)
            return kind == NO_LINE_KIND ? 0 : (int)line;
    }
    return 0;
}

int python_line_distance(int minor_version, const uint8_t *table, size_t size, int offset)
{
    if (minor_version >= 11)
        return in_locations(table, size, offset);
    return minor_version == 10 ? in_pieces(table, size, offset) : in_starts(table, size, offset);
}
