/* Hash tables with numbers as keys, and a pool that frees the containers of an import together. */
#ifndef WARPTRACE_IMPORT_CONTAINERS_H
#define WARPTRACE_IMPORT_CONTAINERS_H

#include "libtrace/format/spool.h"
#include "tools/base/arrays.h"

/* A key for a struct without padding, or for an array. The texts in it must be interned. */
#define HASH_OF(value) XXH3_64bits(&(value), sizeof(value))

/* Keys and values may be numbers or pointers. A missing value is 0. */
#define TABLE_GET(table, key) g_hash_table_lookup(table, AS_POINTER(key))
#define TABLE_NUMBER(table, key) AS_NUMBER(TABLE_GET(table, key))
#define TABLE_SET(table, key, value) g_hash_table_insert(table, AS_POINTER(key), AS_POINTER(value))

/* The struct under the key, which is zeroed at first. The table must free its values. */
static inline void *table_entry(GHashTable *table, uint64_t key, size_t size)
{
    void *entry = TABLE_GET(table, key);
    if (!entry)
        TABLE_SET(table, key, entry = g_malloc0(size));
    return entry;
}

/* The array under the key, which is empty at first. The table must come from POOL_ARRAY_TABLE. */
static inline GArray *table_array(GHashTable *table, uint64_t key, size_t element_size)
{
    GArray *array = TABLE_GET(table, key);
    if (!array)
        TABLE_SET(table, key, array = g_array_new(FALSE, TRUE, (guint)element_size));
    return array;
}

/* The values that are not NULL. The caller frees the array. */
static inline GPtrArray *table_values(GHashTable *table)
{
    GPtrArray *values = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);)
        if (value)
            g_ptr_array_add(values, value);
    return values;
}

/* A pool is an array of GBytes, each of which frees one object. Free it with g_ptr_array_unref. */
#define POOL_NEW() g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)

static inline void *pool_keep(GPtrArray *pool, void *object, GDestroyNotify free_object)
{
    g_ptr_array_add(pool, g_bytes_new_with_free_func(object, 0, free_object, object));
    return object;
}

/* `free_value` may be NULL. */
static inline GHashTable *pool_table(GPtrArray *pool, GDestroyNotify free_value)
{
    return pool_keep(pool, g_hash_table_new_full(NULL, NULL, NULL, free_value),
                     (GDestroyNotify)g_hash_table_unref);
}

#define POOL_ARRAY_TABLE(pool) pool_table(pool, (GDestroyNotify)g_array_unref)
#define POOL_ARRAY(pool, type) pool_keep(pool, ARRAY_OF(type), (GDestroyNotify)g_array_unref)
#define POOL_STRUCT(pool, type, ...) \
    pool_keep(pool, copy_of(&(type){__VA_ARGS__}, sizeof(type)), g_free)

#endif
