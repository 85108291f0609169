/* Finds the range that holds an address, among many that may nest or overlap. A search takes
 * logarithmic time, plus one step for each level of nesting. */
#ifndef WARPTRACE_IMPORT_SYMBOLS_RANGES_H
#define WARPTRACE_IMPORT_SYMBOLS_RANGES_H

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start, end; /* `end` is the first address after it */
    uint32_t index;      /* of the thing that lies there, in a table of the caller's */
    uint32_t priority;
    uint32_t outer; /* set by ranges_sort */
};

/* Prepares an array of struct range for ranges_find. */
void ranges_sort(GArray *ranges);

/* The range with the highest priority that holds the address, or NULL. Among equals it is the
 * innermost one, and then the one with the lowest index. */
const struct range *ranges_find(const GArray *ranges, uint64_t address);

#endif
