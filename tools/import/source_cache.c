#include "tools/import/source_cache.h"

#include "tools/arrays.h"
#include "tools/import/source.h"

struct source_file {
    GHashTable *texts; /* by line, once read; a text may be NULL */
    GHashTable *expected;
};

struct source_cache {
    int64_t recorded;
    GHashTable *files; /* by path */
};

static void free_file(gpointer data)
{
    struct source_file *file = data;
    g_hash_table_destroy(file->texts);
    g_hash_table_destroy(file->expected);
    g_free(file);
}

struct source_cache *source_cache_new(int64_t recorded)
{
    struct source_cache *cache = g_new(struct source_cache, 1);
    *cache = (struct source_cache){recorded, g_hash_table_new_full(NULL, NULL, NULL, free_file)};
    return cache;
}

void source_cache_free(struct source_cache *cache)
{
    g_hash_table_destroy(cache->files);
    g_free(cache);
}

static struct source_file *file_at(struct source_cache *cache, const char *path)
{
    struct source_file *file = g_hash_table_lookup(cache->files, path);
    if (!file) {
        file = g_new(struct source_file, 1);
        *file = (struct source_file){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(cache->files, (gpointer)path, file);
    }
    return file;
}

void source_cache_expect(struct source_cache *cache, const char *file, int line)
{
    g_hash_table_add(file_at(cache, file)->expected, AS_POINTER(line));
}

const char *source_cache_line(struct source_cache *cache, const char *file, int line)
{
    struct source_file *cached = file_at(cache, file);
    if (!g_hash_table_contains(cached->texts, AS_POINTER(line))) {
        g_hash_table_add(cached->expected, AS_POINTER(line));
        GHashTableIter lines;
        g_hash_table_iter_init(&lines, cached->expected);
        for (gpointer number; g_hash_table_iter_next(&lines, &number, NULL);)
            g_hash_table_insert(
                cached->texts, number,
                (gpointer)source_line(file, (int)AS_NUMBER(number), cache->recorded));
        g_hash_table_remove_all(cached->expected);
    }
    return g_hash_table_lookup(cached->texts, AS_POINTER(line));
}
