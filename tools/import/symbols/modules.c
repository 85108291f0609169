#include "tools/import/symbols/modules.h"
#include "libtrace/format/probes.h"

#include "tools/base/texts.h"
#include "tools/import/containers.h"
#include "tools/import/symbols/symbols.h"

/* One build of an executable or a library. */
struct file {
    const char *path;
    struct module_record record; /* of its first loading, for the build id */
    bool is_recorders;
    struct symbols *symbols; /* NULL until opened, or if that failed */
    GHashTable *resolved;    /* arrays of frames, by address in the file; NULL until opened */
};

/* Where a file was loaded, or a part of that. */
struct mapping {
    uint64_t start, end, bias;
    uint32_t ordinal;
    struct file *file;
};

struct modules {
    GPtrArray *pool;
    GPtrArray *files;     /* in the order in which they were added */
    GHashTable *by_build; /* the same files, by the hash of their path and build id */
    struct file *executable;
    GArray *mappings;
    bool is_sorted;    /* by ordinal */
    guint loaded;      /* how many of the mappings are loaded */
    GArray *visible;   /* the parts of the loaded mappings that no later one hides, by address */
    GHashTable *paths; /* full paths, by relative path */
};

struct modules *modules_new(void)
{
    GPtrArray *pool = POOL_NEW();
    return POOL_STRUCT(pool, struct modules, pool,
                       pool_keep(pool, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
                       pool_table(pool, g_free), .mappings = POOL_ARRAY(pool, struct mapping),
                       .visible = POOL_ARRAY(pool, struct mapping),
                       .paths = pool_table(pool, NULL));
}

void modules_free(struct modules *modules)
{
    g_ptr_array_unref(modules->pool);
}

/* True for the libraries that warptrace loads into a program. */
static bool is_recorders(const char *path)
{
    return strstr(path, "/libwarptrace.so") || strstr(path, "/libcupti.so") ||
           strstr(path, "/libsanitizer-public.so") || probe_is_library(path);
}

void modules_add(struct modules *modules, const struct module_record *record, const char *path)
{
    const uint64_t key = XXH3_64bits_withSeed(path, strlen(path),
                                              XXH3_64bits(record->build_id, record->build_id_size));
    struct mapping mapping = {record->start, record->end, record->bias, record->ordinal,
                              table_entry(modules->by_build, key, sizeof(struct file))};
    if (!mapping.file->path) {
        *mapping.file = (struct file){intern(path), *record, is_recorders(path), NULL, NULL};
        g_ptr_array_add(modules->files, mapping.file);
    }
    if (record->is_executable && !modules->executable)
        modules->executable = mapping.file;
    if (mapping.start < mapping.end)
        g_array_append_val(modules->mappings, mapping);
}

/* The index of the first visible mapping that ends after the address. */
static guint first_ending_after(const GArray *visible, uint64_t address)
{
    guint low = 0;
    for (guint high = visible->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(visible, struct mapping, middle).end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void load(GArray *visible, const struct mapping *mapping)
{
    guint at = first_ending_after(visible, mapping->start);
    while (at < visible->len && g_array_index(visible, struct mapping, at).start < mapping->end) {
        struct mapping below = g_array_index(visible, struct mapping, at);
        struct mapping above = below;
        below.end = mapping->start;
        above.start = mapping->end;
        g_array_remove_index(visible, at);
        if (below.start < below.end)
            g_array_insert_vals(visible, at++, &below, 1);
        if (above.start < above.end)
            g_array_insert_vals(visible, at, &above, 1);
    }
    g_array_insert_vals(visible, at, mapping, 1);
}

static int by_ordinal(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct mapping *)a)->ordinal, ((const struct mapping *)b)->ordinal);
}

void modules_load_until(struct modules *modules, uint64_t ordinal)
{
    if (!modules->is_sorted)
        g_array_sort(modules->mappings, by_ordinal);
    modules->is_sorted = true;
    for (; modules->loaded < modules->mappings->len; modules->loaded++) {
        const struct mapping *next =
            &g_array_index(modules->mappings, struct mapping, modules->loaded);
        if (next->ordinal > ordinal)
            break;
        load(modules->visible, next);
    }
}

static void open_file(struct modules *modules, struct file *file)
{
    if (file->resolved)
        return;
    file->resolved = POOL_ARRAY_TABLE(modules->pool);
    if ((file->symbols = symbols_open(file->path, &file->record)))
        pool_keep(modules->pool, file->symbols, (GDestroyNotify)symbols_close);
}

static GArray *frames_in(struct modules *modules, struct file *file, uint64_t address)
{
    open_file(modules, file);
    GArray *frames = table_array(file->resolved, address, sizeof(struct frame));
    if (!frames->len && file->symbols)
        symbols_resolve(file->symbols, address, frames);
    else if (!frames->len)
        g_array_append_val(frames, ((struct frame){.module = file->path, .address = address}));
    EACH (struct frame, frame, frames)
        frame_classify(frame);
    return frames;
}

GArray *modules_resolve(struct modules *modules, uint64_t address)
{
    const guint at = first_ending_after(modules->visible, address);
    if (at == modules->visible->len)
        return NULL;
    const struct mapping *mapping = &g_array_index(modules->visible, struct mapping, at);
    return mapping->start <= address && !mapping->file->is_recorders
               ? frames_in(modules, mapping->file, address - mapping->bias)
               : NULL;
}

const char *modules_complete_path(struct modules *modules, const char *relative)
{
    struct file *file = modules->executable;
    if (!file)
        return relative;
    const char *whole = g_hash_table_lookup(modules->paths, relative);
    if (!whole) {
        open_file(modules, file);
        whole = file->symbols ? symbols_complete_path(file->symbols, relative) : relative;
        TABLE_SET(modules->paths, relative, whole);
    }
    return whole;
}

static const char *problem_of(const struct file *file)
{
    if (file->symbols)
        return symbols_problem(file->symbols);
    if (!file->resolved || module_is_runtime(file->path) || !g_path_is_absolute(file->path))
        return NULL;
    return interned("%s was missing or rebuilt when the trace was imported, so its functions and "
                    "lines are unknown",
                    file->path);
}

GPtrArray *modules_problems(const struct modules *modules)
{
    GPtrArray *problems = g_ptr_array_new();
    g_autoptr(GHashTable) reported = g_hash_table_new(NULL, NULL);
    EACH_POINTER (const struct file, file, modules->files) {
        const char *problem = problem_of(file);
        if (problem && g_hash_table_add(reported, (gpointer)problem))
            g_ptr_array_add(problems, (gpointer)problem);
    }
    return problems;
}
