/* Like SQL's GROUP BY: a hash table of structs, each of which begins with a struct group_key. The
 * table owns the structs, and their addresses never change. One thread may use it at a time. */
#ifndef WARPTRACE_BASE_GROUPS_H
#define WARPTRACE_BASE_GROUPS_H

#include "tools/base/arrays.h"

/* Interned texts and shared sites are compared as pointers. */
struct group_key {
    const void *first, *second;
    int64_t kind, detail;
};

/* A key from its leading members. The other members are 0. */
#define GROUP_KEY(...) ((struct group_key){.first = __VA_ARGS__})

struct groups {  /* A zeroed struct is empty. */
    size_t size; /* of each group, for groups_get */
    GHashTable *index;
    GPtrArray *all; /* in order of first use; may be NULL if there are none */
    void *last;     /* the group that was asked for last */
};

/* Returns the group with that key. A new one has `size` bytes, all zero except for the key. */
void *groups_add(struct groups *groups, struct group_key key, size_t size);
#define GROUP(type, groups, ...) ((type *)groups_add(groups, GROUP_KEY(__VA_ARGS__), sizeof(type)))

/* The same, for a table that is told the size once. Its `all` is never NULL. */
struct groups groups_new(size_t size);
#define groups_get(groups, ...) groups_add(groups, __VA_ARGS__, 0)

/* Returns NULL if no group has that key. */
void *groups_find(const struct groups *groups, struct group_key key);

/* Returns the group with this index in `all`, or NULL after the last one. */
static inline void *groups_at(const struct groups *groups, guint index)
{
    return groups->all && index < groups->all->len ? groups->all->pdata[index] : NULL;
}

/* Puts the groups with the largest value of a member first in `all`. The member is a double. */
void groups_sort(struct groups *groups, size_t member_offset);

void groups_clear(struct groups *groups);

/* A group that only adds up one number. */
struct group_sum {
    struct group_key key;
    double sum;
};

/* Returns the element of the set `all` that equals `value`. If there is none, it adds a copy. */
const void *intern_value(GHashTable *all, const void *value, size_t size);

#endif
