/* The import source for databases of format 1. Each is converted into a scratch file. */
#include <sys/stat.h>

#include "tools/base/arrays.h"
#include "tools/base/embed.h"
#include "tools/base/errors.h"
#include "tools/base/progress.h"
#include "tools/base/texts.h"
#include "tools/db/capabilities.h"
#include "tools/db/schema.h"
#include "tools/import/format1/format1.h"
#include "tools/import/sources.h"

/* A crafted file can refer to the same page many times, and so fill the disk with its copy. A sound
 * file grows far less than this. */
#define GROWTH_MAX 8
#define FREE_PAGES 512

EMBED_TEXT(format1_tables, "tools/import/format1/tables.sql");
EMBED_TEXT(format1_upgrade, "tools/import/format1/upgrade.sql");

/* The old and the new name of each table whose columns have kept their names and meanings. */
static const char *const kept_tables[][2] = {
    {"ending", "ending"},
    {"recorded_window", "recorded_window"},
    {"string", "string"},
    {"host_sample", "host_sample"},
    {"sighting", "last_sample"},
    {"device", "device"},
    {"stream", "stream"},
    {"refusal", "failed_allocation"},
    {"launch", "pending_launch"},
    {"cuda_sync", "synchronization"},
    {"shape", "shape"},
    {"kernel", "kernel"},
    {"copy", "copy"},
    {"fingerprint", "copy_hash"},
    {"memset", "memset"},
    {"managed_event", "managed_event"},
    {"acc_event", "acc_event"},
    {"nvtx_event", "nvtx_event"},
    {"sample", "measured_launch"},
    {"resource_name", "resource_name"},
    {"stray", "out_of_bounds"},
};

static void note_code(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    sqlite3_result_int(context,
                       (int)format1_note_code((const char *)sqlite3_value_text(values[0]),
                                              (const char *)sqlite3_value_text(values[1])));
}

/* Format 1 stored what an export of Nsight Systems lacks only as these phrases in a note. */
static unsigned capabilities_of(struct db *db, int64_t base)
{
    static const struct {
        enum capability capability;
        const char *phrase;
    } phrases[] = {
        {HAS_CUDA, "no CUDA calls"},
        {HAS_MPI, "no MPI calls"},
        {HAS_GRAPH_NODES, "no graph nodes"},
        {HAS_LINES, "no source lines"},
        {HAS_MEMORY_PASS, "no memory pass"},
        {HAS_ADDRESSES, "no buffer addresses"},
        {HAS_ALLOCATIONS, "no allocation sizes"},
        {HAS_ENDING, "no unfinished calls"},
    };
    const char *note = "";
    DB_EACH (db, note, row, base, .where = DB_COLUMN(note, code), .equals = NOTE_FOREIGN)
        note = row.text ? row.text : note;
    unsigned capabilities = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
        capabilities |= strstr(note, phrases[i].phrase) ? 0 : phrases[i].capability;
    return capabilities;
}

static void copy_table(struct db *db, const char *old, const char *new)
{
    static const char query[] = "SELECT group_concat(name) FROM pragma_table_info(?, 'source')";
    const char *columns = NULL;
    for (sqlite3_stmt *row = DB_QUERY(db, query, TEXT(old)); db_next(db, row);)
        columns = db_text(row, 0);
    db_execute(db, "INSERT INTO main.%s (%s) SELECT %s FROM source.%s", new, columns, columns, old);
}

/* A user may have added tables and views, which `sql` can query. A table with a generated column is
 * left out, since reading it would run the file's code. db_bind runs only one statement. */
static void copy_added_objects(struct db *db)
{
    static const char query[] =
        "SELECT CASE WHEN sql GLOB 'CREATE VIEW *' THEN sql ELSE printf('CREATE TABLE main.\"%w\" "
        "AS SELECT * FROM source.\"%w\"', name, name) END FROM source.sqlite_master m "
        "WHERE name NOT LIKE 'sqlite_%' AND NOT instr(?, sql || ';') AND lower(name) NOT IN "
        "(SELECT name FROM main.sqlite_master) AND CASE WHEN sql GLOB 'CREATE TABLE *' THEN NOT "
        "EXISTS (SELECT 1 FROM pragma_table_xinfo(m.name, 'source') WHERE hidden) "
        "ELSE sql GLOB 'CREATE VIEW *' END";
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    for (sqlite3_stmt *row = DB_QUERY(db, query, TEXT(format1_tables)); db_next(db, row);)
        g_ptr_array_add(statements, (gpointer)db_text(row, 0));
    EACH_POINTER (const char, statement, statements)
        db_next(db, db_bind(db, statement, NULL, 0));
}

static void upgrade(const char *path, struct db *target)
{
    struct stat file;
    if (!db_check(target, NULL))
        return;
    sqlite3_create_function(db_handle(target), "note_code", 2, SQLITE_UTF8, NULL, note_code, NULL,
                            NULL);
    const int64_t page_size = db_number(target, db_bind(target, "PRAGMA page_size", NULL, 0));
    if (page_size && stat(path, &file) == 0)
        db_execute(target, "PRAGMA max_page_count = %lld",
                   (long long)(FREE_PAGES + file.st_size / page_size * GROWTH_MAX));
    db_attach(target, path);
    schema_verify(target, "source", format1_tables);
    db_execute(target, "BEGIN");
    for (size_t i = 0; i < G_N_ELEMENTS(kept_tables); i++)
        copy_table(target, kept_tables[i][0], kept_tables[i][1]);
    db_execute(target, "%s", format1_upgrade);
    DB_EACH (target, process, process, 0, .has_all_processes = true)
        capabilities_write(target, process.id, capabilities_of(target, process.id));
    copy_added_objects(target);
    db_execute(target, "COMMIT");
    db_detach(target);
}

/* A schema that cannot be read is no damage of this kind, and has its own message. */
static bool has_damaged_pages(const char *path)
{
    struct db *db = db_open_foreign(path);
    const char *query = "SELECT quick_check <> 'ok' FROM pragma_quick_check(1)";
    const bool is_damaged = db_number(db, db_bind(db, query, NULL, 0));
    db_close(db, NULL);
    return is_damaged;
}

struct conversion {
    const char *original, *scratch;
};

static bool convert_file(void *conversions, guint index, GError **error)
{
    const struct conversion *file = (const struct conversion *)conversions + index;
    struct db *target = db_create(file->scratch);
    upgrade(file->original, target);
    progress_add(1);
    const int status = sqlite3_errcode(db_handle(target));
    if ((status == SQLITE_FULL || status == SQLITE_CONSTRAINT) && has_damaged_pages(file->original))
        fail(error,
             "cannot read %s: it is damaged or was altered; copy it again, or move it away to read "
             "the rest of the trace",
             file->original);
    else if (status == SQLITE_FULL)
        fail(error, "%s needs room in TMPDIR to be converted from format 1", file->original);
    return source_close_scratch(target, file->scratch, error);
}

static bool convert(struct import_context *context, const GPtrArray *paths, GError **error)
{
    g_autoptr(GArray) files = ARRAY_OF(struct conversion);
    EACH_POINTER (const char, path, paths) {
        const char *scratch = source_scratch_path(context, &format1_source, path, error);
        if (!scratch)
            return false;
        g_array_append_val(files, ((struct conversion){path, scratch}));
        source_add(context, scratch, false);
    }
    progress_start("converting files of format 1", paths->len);
    const bool ok = source_for_each(paths->len, convert_file, files->data, error);
    progress_stop();
    return ok;
}

static bool identify(struct import_context *context, const char *path, GError **error)
{
    (void)error;
    return source_is_expected(context, path) && schema_identify(path, NULL) == FILE_FORMAT_1;
}

const struct source format1_source = {"format1", identify, convert};
