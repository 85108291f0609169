/* Converts exports, each on a thread, by running the steps of converter.h on their processes. */

#include "tools/base/errors.h"
#include "tools/base/progress.h"
#include "tools/db/schema.h"
#include "tools/import/format1/format1.h"
#include "tools/import/nsys/converter.h"

#define FEW_PROCESSES 8 /* for which scanning is quicker than indexing */

int64_t convert_id(struct converter *converter, const char *table)
{
    int64_t count = AS_NUMBER(g_hash_table_lookup(converter->counts, table)) + 1;
    g_hash_table_insert(converter->counts, (gpointer)table, AS_POINTER(count));
    return converter->base + count;
}

int64_t convert_string(struct converter *converter, const char *text)
{
    int64_t id = text ? AS_NUMBER(g_hash_table_lookup(converter->strings, text)) : 0;
    if (text && !id) {
        id = convert_id(converter, "string");
        g_hash_table_insert(converter->strings, g_strdup(text), AS_POINTER(id));
        DB_RUN(converter->out, "INSERT INTO string VALUES (?, ?)", INT(id), TEXT(text));
    }
    return id;
}

const char *convert_text(struct converter *converter, sqlite3_stmt *row, int column)
{
    if (db_is_null(row, column))
        return NULL;
    const int64_t id = db_int(row, column);
    gpointer text;
    if (!g_hash_table_lookup_extended(converter->texts, AS_POINTER(id), NULL, &text)) {
        text = (gpointer)tables_text(
            converter->in,
            DB_QUERY(converter->in, "SELECT value FROM strings WHERE id = ?", INT(id)));
        g_hash_table_insert(converter->texts, AS_POINTER(id), text);
    }
    return text;
}

int64_t convert_time(const struct converter *converter, sqlite3_stmt *row, int column)
{
    const int64_t time = db_int(row, column);
    return time && time >= converter->subject->first && time <= converter->subject->last
               ? time + converter->export->shift
               : 0;
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const struct api_call *const *)a)->start,
                   (*(const struct api_call *const *)b)->start);
}

GPtrArray *convert_all_calls(const struct converter *converter)
{
    GPtrArray *all = g_ptr_array_new();
    EACH (struct api_call, call, converter->cuda)
        g_ptr_array_add(all, call);
    EACH (struct api_call, call, converter->mpi)
        g_ptr_array_add(all, call);
    if (converter->cuda->len && converter->mpi->len)
        g_ptr_array_sort(all, by_start);
    return all;
}

static void convert_process(struct converter converter)
{
    static void (*const steps[])(struct converter *) = {
        nvtx_convert, cuda_calls_read, gpu_convert,      openacc_convert,
        mpi_read,     places_convert,  stand_ins_assign, cuda_calls_write,
        mpi_write,    samples_convert, process_write};
    converter.counts = g_hash_table_new(g_str_hash, g_str_equal);
    converter.strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    converter.correlations = g_hash_table_new(NULL, NULL);
    converter.cuda = ARRAY_OF(struct api_call);
    converter.mpi = ARRAY_OF(struct api_call);
    converter.ranges = ARRAY_OF(struct nvtx_range);
    converter.messages = ARRAY_OF(struct mpi_end);
    converter.directives = g_ptr_array_new_with_free_func(g_free);
    converter.lacks = LACKS_LINES | LACKS_MEMORY_PASS | LACKS_ADDRESSES | LACKS_ENDING;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        steps[i](&converter);
    g_hash_table_destroy(converter.counts);
    g_hash_table_destroy(converter.strings);
    g_hash_table_destroy(converter.correlations);
    g_array_unref(converter.cuda);
    g_array_unref(converter.mpi);
    g_array_unref(converter.ranges);
    g_array_unref(converter.messages);
    g_ptr_array_unref(converter.directives);
}

static bool survey_export(void *exports, guint index, GError **error)
{
    return survey_read((struct export *)exports + index, error);
}

static bool convert_export(void *exports, guint index, GError **error)
{
    const struct export *export = (struct export *)exports + index;
    struct db *in = tables_open(export->path, export->subjects->len > FEW_PROCESSES, error);
    if (!in)
        return false;
    g_autoptr(GHashTable) texts = g_hash_table_new(NULL, NULL);
    struct db *out = format1_create(export->database);
    db_execute(out, "BEGIN");
    for (guint i = 0; i < export->subjects->len; i++, progress_add(1))
        convert_process((struct converter){in, out, export,
                                           &g_array_index(export->subjects, struct subject, i),
                                           i * IDS_PER_PROCESS, .texts = texts});
    db_execute(out, "COMMIT");
    const bool was_read = db_close(in, error);
    const bool was_written = source_close_scratch(out, export->database, error);
    if (was_read && !was_written)
        g_prefix_error(error, "%s needs room in TMPDIR to be converted: ", export->path);
    return was_read && was_written;
}

bool convert_exports(struct import_context *context, const GPtrArray *paths, GError **error)
{
    g_autoptr(GArray) exports = ARRAY_OF(struct export);
    g_array_set_clear_func(exports, (GDestroyNotify)survey_clear);
    EACH_POINTER (const char, path, paths)
        g_array_append_val(exports, ((struct export){path, .subjects = ARRAY_OF(struct subject)}));
    if (!source_for_each(exports->len, survey_export, exports->data, error))
        return false;
    int64_t processes = 0;
    for (guint i = exports->len; i-- > 0;) {
        const struct export *export = &g_array_index(exports, struct export, i);
        processes += export->subjects->len;
        if (export->subjects->len)
            continue;
        source_warn(context,
                    "%s is an export of Nsight Systems without CUDA, MPI or NVTX events; profile "
                    "with `nsys profile -t cuda,nvtx,mpi`",
                    export->path);
        g_array_remove_index(exports, i);
    }
    g_autoptr(GPtrArray) comms = survey_join(exports);
    g_autoptr(GPtrArray) written = g_ptr_array_new(); /* TRANSITION: they are of format 1 */
    EACH (struct export, export, exports) {
        if (!(export->database = source_scratch_path(context, &nsys_source, export->path, error)))
            return false;
        g_ptr_array_add(written, (gpointer) export->database);
    }
    progress_start("converting processes", processes);
    const bool ok = source_for_each(exports->len, convert_export, exports->data, error);
    progress_stop();
    return ok && sources_import(context, written, error);
}
