#include "tools/base/groups.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tools/base/arrays.h"

static guint hash_key(gconstpointer key)
{
    return (guint)XXH3_64bits(key, sizeof(struct group_key));
}

static gboolean same_key(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct group_key)) == 0;
}

struct groups groups_new(size_t size)
{
    return (struct groups){size, g_hash_table_new(hash_key, same_key),
                           g_ptr_array_new_with_free_func(g_free), NULL};
}

void *groups_find(const struct groups *groups, struct group_key key)
{
    return groups->last && same_key(groups->last, &key) ? groups->last
                                                        : g_hash_table_lookup(groups->index, &key);
}

void *groups_get(struct groups *groups, struct group_key key)
{
    struct group_key *group = groups_find(groups, key);
    if (!group) {
        group = g_malloc0(groups->size);
        *group = key;
        g_hash_table_add(groups->index, group);
        g_ptr_array_add(groups->all, group);
    }
    return groups->last = group;
}

void groups_clear(struct groups *groups)
{
    g_hash_table_destroy(groups->index);
    g_ptr_array_unref(groups->all);
}

const void *intern_value(GHashTable *all, const void *value, size_t size)
{
    void *copy = g_hash_table_lookup(all, value);
    if (!copy) {
        copy = copy_of(value, size);
        g_hash_table_add(all, copy);
    }
    return copy;
}
