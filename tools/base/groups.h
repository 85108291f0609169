/* GROUP BY in C: a table of structs that each begin with their key. */
#ifndef WARPTRACE_BASE_GROUPS_H
#define WARPTRACE_BASE_GROUPS_H

#include <glib.h>
#include <stdint.h>

/* Interned texts and shared sites are compared as pointers. Unused parts stay 0. */
struct group_key {
    const void *first, *second;
    int64_t kind, detail;
};

struct groups {
    size_t size;
    GHashTable *index;
    GPtrArray *all; /* in order of first use */
    void *last;     /* that groups_get has returned */
};

struct groups groups_new(size_t size);

/* The group with that key, zeroed but for the key if it is new. */
void *groups_get(struct groups *groups, struct group_key key);

/* NULL if there is none. */
void *groups_find(const struct groups *groups, struct group_key key);

void groups_clear(struct groups *groups);

/* The one copy in the set `all` that equals `value`. It is added if there is none. */
const void *intern_value(GHashTable *all, const void *value, size_t size);

#endif
