/* Turns Nsight's backtraces into stacks. They have functions, but no lines. */

#include "tools/base/texts.h"
#include "tools/import/nsys/converter.h"
#include "tools/import/symbols/demangle.h"

#define FRAMES_MAX 256

struct chains {
    struct converter *converter;
    const char *query;
    GHashTable *by_hash;
};

struct chains *chains_new(struct converter *converter, const char *table)
{
    const char *query = interned(
        "SELECT CASE WHEN unresolved THEN NULL ELSE symbol END, module FROM %s WHERE id = ? AND "
        "NOT coalesce(kernelMode, 0) ORDER BY stackDepth LIMIT %d",
        table, FRAMES_MAX);
    struct chains *chains = g_new(struct chains, 1);
    *chains = (struct chains){
        converter, query, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return chains;
}

void chains_free(struct chains *chains)
{
    g_hash_table_destroy(chains->by_hash);
    g_free(chains);
}

const char *chains_function(const char *symbol)
{
    if (!symbol)
        return NULL;
    g_autofree char *name = demangle(symbol);
    g_autofree char *bare = name_without_signature(name);
    return intern(bare);
}

/* Nsight's own libraries, and its marks such as [Broken backtraces]. */
static bool is_nsights(const char *module)
{
    return !module || *module == '[' || strstr(module, "/target-linux-") ||
           strstr(module, "libToolsInjection") || strstr(module, "/libcupti");
}

GArray *chains_read(struct chains *chains, int64_t id)
{
    struct converter *converter = chains->converter;
    const char *texts[FRAMES_MAX][2];
    size_t count = 0;
    sqlite3_stmt *row = DB_QUERY(converter->in, chains->query, INT(id));
    while (db_next(converter->in, row)) {
        texts[count][0] = convert_text(converter, row, 0);
        texts[count][1] = convert_text(converter, row, 1);
        bool repeats = count && !texts[count][0] && !texts[count - 1][0] &&
                       texts[count][1] == texts[count - 1][1];
        count += !repeats && !is_nsights(texts[count][1]);
    }
    gpointer hash = AS_POINTER(count ? XXH3_64bits(texts, count * sizeof *texts) : 0);
    GArray *frames = g_hash_table_lookup(chains->by_hash, hash);
    if (!frames) {
        frames = ARRAY_OF(struct frame);
        for (size_t i = 0; i < count; i++)
            g_array_append_val(frames, ((struct frame){.function = chains_function(texts[i][0]),
                                                       .module = texts[i][1]}));
        g_hash_table_insert(chains->by_hash, hash, frames);
    }
    return frames;
}

/* Nsight's addresses are those of the running process, which say nothing once it has gone. */
static char *nameless(const struct frame *frame)
{
    g_autofree char *name = frame->module ? g_path_get_basename(frame->module) : NULL;
    return name ? g_strdup_printf("[%s]", name) : NULL;
}

uint32_t chains_write(struct converter *converter, const GArray *frames, int blamed,
                      const char *library, const char *description)
{
    const int64_t id = convert_id(converter, "stack");
    struct frame site = {0};
    int64_t blamed_id = 0;
    int64_t last_id = 0;
    int depth = 0;
    EACH (const struct frame, frame, frames) {
        g_autofree char *module = frame->function ? NULL : nameless(frame);
        last_id = convert_id(converter, "frame");
        if (depth == blamed) {
            site = *frame;
            blamed_id = last_id;
        }
        DB_RUN(converter->out, "INSERT INTO frame VALUES (?,?,?, ?,?,?, ?,NULL,?, ?)", INT(last_id),
               INT(id), INT(depth),
               REF(convert_string(converter, module ? module : frame->function)),
               REF(convert_string(converter, frame->file)), REF(frame->line),
               REF(convert_string(converter, frame->module)), INT(frame->is_user),
               REF(convert_string(converter, depth == blamed ? description : NULL)));
        depth++;
    }
    DB_RUN(converter->out, "INSERT INTO stack VALUES (?, ?,?,?, ?,?, ?)", INT(id),
           TEXT(site.function), TEXT(site.file), REF(site.line), REF(blamed_id),
           INT_IF(blamed_id, last_id), TEXT(library));
    return (uint32_t)(id - converter->base);
}

uint32_t chains_write_plain(struct converter *converter, GArray *frames)
{
    const int blamed = frames_blame(frames);
    g_autofree char *library = frames_library(frames);
    return chains_write(converter, frames, blamed, library, NULL);
}
