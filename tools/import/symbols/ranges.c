/* Each range links to the last one before it that is still open at its start. So all ranges that
 * hold an address are on the chain from the last range that starts at or before that address. */
#include "tools/import/symbols/ranges.h"

#include "tools/base/arrays.h"

#define NO_RANGE UINT32_MAX

static int outer_first(gconstpointer left, gconstpointer right)
{
    const struct range *a = left;
    const struct range *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(b->index, a->index);
}

void ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, outer_first);
    struct range *all = (struct range *)(void *)ranges->data;
    for (uint32_t i = 0; i < ranges->len; i++) {
        uint32_t outer = i ? i - 1 : NO_RANGE;
        while (outer != NO_RANGE && all[outer].end <= all[i].start)
            outer = all[outer].outer;
        all[i].outer = outer;
    }
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
    const struct range *all = (const struct range *)(void *)ranges->data;
    uint32_t low = 0;
    for (uint32_t high = ranges->len; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct range *best = NULL;
    for (uint32_t i = low ? low - 1 : NO_RANGE; i != NO_RANGE; i = all[i].outer)
        if (address < all[i].end && (!best || all[i].priority > best->priority))
            best = &all[i];
    return best;
}
