/* Maps from a uint64_t to a struct that begins with that number, built on tsearch. The caller does
 * the locking. */
#ifndef WARPTRACE_CORE_BASE_SEARCH_TREE_H
#define WARPTRACE_CORE_BASE_SEARCH_TREE_H

#include <search.h>
#include <stdint.h>
#include <stdlib.h>

static inline int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Returns the struct with this key. A new struct is zero except for its key. Returns NULL if there
 * is no memory. */
static inline void *find_or_add(void **tree, uint64_t key, size_t size)
{
    void **known = tfind(&key, tree, compare_keys);
    uint64_t *fresh = known ? NULL : calloc(1, size);
    if (fresh) {
        *fresh = key;
        known = tsearch(fresh, tree, compare_keys);
    }
    if (!known)
        free(fresh);
    return known ? *known : NULL;
}

#endif
