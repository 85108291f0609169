#include "tools/base/groups.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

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
    if (groups->last && same_key(groups->last, &key))
        return groups->last;
    return groups->index ? g_hash_table_lookup(groups->index, &key) : NULL;
}

void *groups_add(struct groups *groups, struct group_key key, size_t size)
{
    if (!groups->index)
        *groups = groups_new(size);
    struct group_key *group = groups_find(groups, key);
    if (!group) {
        group = g_malloc0(MAX(size, groups->size));
        *group = key;
        g_hash_table_add(groups->index, group);
        g_ptr_array_add(groups->all, group);
    }
    return groups->last = group;
}

static int by_member(gconstpointer a, gconstpointer b, gpointer offset)
{
    return by_double(*(char *const *)b + AS_NUMBER(offset), *(char *const *)a + AS_NUMBER(offset));
}

void groups_sort(struct groups *groups, size_t member_offset)
{
    if (groups->all)
        g_ptr_array_sort_with_data(groups->all, by_member, AS_POINTER(member_offset));
}

void groups_clear(struct groups *groups)
{
    g_clear_pointer(&groups->index, g_hash_table_destroy);
    g_clear_pointer(&groups->all, g_ptr_array_unref);
    groups->last = NULL;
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
