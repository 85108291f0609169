/* The import source for databases of format 1. Each is converted into a scratch file. */
#include <sys/stat.h>

#include "tools/base/arrays.h"
#include "tools/base/embed.h"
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

#define OWN_PREFIX "own_" /* for a table of the user's whose name the current format has taken */

EMBED_TEXT(format1_tables, "tools/import/format1/tables.sql");
EMBED_TEXT(format1_processes, "tools/import/format1/processes.sql");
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
 * left out, since reading it would run the file's code. A table whose name is now one of ours gets
 * another name, and is added to `renamed`. db_bind runs only one statement. */
static void copy_added_objects(struct db *db, GPtrArray *renamed)
{
    static const char query[] =
        "SELECT sql, name, lower(name) IN (SELECT name FROM main.sqlite_master) "
        "FROM source.sqlite_master m WHERE name NOT LIKE 'sqlite_%' AND NOT instr(?, sql || ';') "
        "AND CASE WHEN sql GLOB 'CREATE TABLE *' THEN NOT EXISTS "
        "(SELECT 1 FROM pragma_table_xinfo(m.name, 'source') WHERE hidden) ELSE sql GLOB "
        "'CREATE VIEW *' AND lower(name) NOT IN (SELECT name FROM main.sqlite_master) END";
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    for (sqlite3_stmt *row = DB_QUERY(db, query, TEXT(format1_tables)); db_next(db, row);) {
        const char *sql = db_text(row, 0);
        const char *name = db_text(row, 1);
        char *copy = sqlite3_mprintf("CREATE TABLE main.\"%s%w\" AS SELECT * FROM source.\"%w\"",
                                     db_int(row, 2) ? OWN_PREFIX : "", name, name);
        g_ptr_array_add(statements,
                        (gpointer)(g_str_has_prefix(sql, "CREATE VIEW") ? sql : intern(copy)));
        if (db_int(row, 2))
            g_ptr_array_add(renamed, (gpointer)name);
        sqlite3_free(copy);
    }
    EACH_POINTER (const char, statement, statements)
        db_next(db, db_bind(db, statement, NULL, 0));
}

/* Attaches the file, and begins a transaction. */
static void copy_processes(const char *path, struct db *target)
{
    if (!db_check(target, NULL))
        return;
    sqlite3_create_function(db_handle(target), "note_code", 2, SQLITE_UTF8, NULL, note_code, NULL,
                            NULL);
    struct stat file;
    const int64_t page_size = db_number(target, db_bind(target, "PRAGMA page_size", NULL, 0));
    if (page_size && stat(path, &file) == 0)
        db_execute(target, "PRAGMA max_page_count = %lld",
                   (long long)(FREE_PAGES + file.st_size / page_size * GROWTH_MAX));
    db_attach(target, path);
    schema_verify(target, "source", format1_tables);
    db_execute(target, "BEGIN; %s", format1_processes);
    DB_EACH (target, process, process, 0, .has_all_processes = true)
        capabilities_write(target, process.id, capabilities_of(target, process.id));
}

/* The highest id of a process's CUDA calls in (after, last], or 0. Ids count from `base`. */
static int64_t last_cuda_id(struct db *db, int64_t base, int64_t after, int64_t last)
{
    static const char query[] =
        "SELECT max(id) - ?1 FROM source.cuda_call WHERE id BETWEEN ?1 + ?2 + 1 AND ?1 + ?3";
    return db_number(db, DB_QUERY(db, query, INT(base), INT(after), INT(last)));
}

/* The ids of CUDA calls are correlation ids, which may lie anywhere and may have wrapped around.
 * Returns an offset that moves a process's MPI calls into a range without any. */
static int64_t mpi_offset(struct db *db, int64_t base)
{
    static const char last_mpi[] =
        "SELECT max(id) - ?1 FROM source.mpi_call WHERE id BETWEEN ?1 AND ?2";
    const int64_t count =
        db_number(db, DB_QUERY(db, last_mpi, INT(base), INT(base | (IDS_PER_PROCESS - 1))));
    const int64_t highest = last_cuda_id(db, base, 0, IDS_PER_PROCESS - 1);
    if (highest + count < IDS_PER_PROCESS)
        return highest;
    int64_t offset = 0;
    while (offset + count < IDS_PER_PROCESS) {
        const int64_t taken = last_cuda_id(db, base, offset, offset + count);
        if (!taken)
            break;
        offset = taken;
    }
    return offset;
}

static void mpi_id(sqlite3_context *context, int count, sqlite3_value **values)
{
    const int64_t id = sqlite3_value_int64(*values);
    gpointer offset;
    if (!g_hash_table_lookup_extended(sqlite3_user_data(context), AS_POINTER(id & -IDS_PER_PROCESS),
                                      NULL, &offset))
        offset = AS_POINTER(IDS_PER_PROCESS / 2); /* the row's process was deleted from the file */
    (void)count;
    if (sqlite3_value_type(*values) != SQLITE_NULL)
        sqlite3_result_int64(context, (int64_t)((uint64_t)id + (uint64_t)AS_NUMBER(offset)));
}

static void upgrade(const char *path, struct db *target, GPtrArray *renamed)
{
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL); /* by a process's base */
    copy_processes(path, target);
    if (!db_check(target, NULL))
        return;
    DB_EACH (target, process, process, 0, .has_all_processes = true)
        g_hash_table_insert(offsets, AS_POINTER(process.id),
                            AS_POINTER(mpi_offset(target, process.id)));
    sqlite3_create_function(db_handle(target), "mpi_id", 1, SQLITE_UTF8, offsets, mpi_id, NULL,
                            NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kept_tables); i++)
        copy_table(target, kept_tables[i][0], kept_tables[i][1]);
    db_execute(target, "%s", format1_upgrade);
    copy_added_objects(target, renamed);
    db_execute(target, "COMMIT");
    db_detach(target);
}

/* Damaged pages can make the copy too large, or repeat an id. That is no fault of the disk. */
static bool check_copy(struct db *target, const char *path, GError **error)
{
    const int status = sqlite3_errcode(db_handle(target));
    if (status == SQLITE_FULL || status == SQLITE_CONSTRAINT) {
        struct db *db = db_open_foreign(path);
        const char *query = "SELECT quick_check <> 'ok' FROM pragma_quick_check(1)";
        if (db_number(db, db_bind(db, query, NULL, 0)))
            db_fail(db, "it is damaged or was altered");
        db_close(db, error);
    }
    return db_check(target, error);
}

struct conversion {
    const char *original, *scratch;
    GPtrArray *renamed; /* names of the user's own tables */
};

static bool convert_file(void *conversions, guint index, GError **error)
{
    const struct conversion *file = (const struct conversion *)conversions + index;
    struct db *target = db_create_scratch(file->scratch);
    upgrade(file->original, target, file->renamed);
    progress_add(1);
    check_copy(target, file->original, error);
    return db_close(target, error);
}

static bool convert(struct import_context *context, const GPtrArray *paths, GError **error)
{
    g_autoptr(GArray) files = ARRAY_OF(struct conversion);
    EACH_POINTER (const char, path, paths) {
        const char *scratch = source_scratch_path(context, &format1_source, path, error);
        if (!scratch)
            return false;
        g_array_append_val(files, ((struct conversion){path, scratch, NULL}));
        source_add(context, scratch, 0);
    }
    EACH (struct conversion, file, files)
        file->renamed = g_ptr_array_new();
    progress_start("converting files of format 1", paths->len);
    const bool ok = source_for_each(paths->len, convert_file, files->data, error);
    progress_stop();
    EACH (struct conversion, file, files) {
        EACH_POINTER (const char, name, file->renamed)
            source_warn(context,
                        "warptrace now has a table called %s; `sql` finds the one that was added "
                        "to %s under the name " OWN_PREFIX "%s",
                        name, file->original, name);
        g_ptr_array_unref(file->renamed);
    }
    return ok;
}

static struct db *preview(const char *path, GError **error)
{
    struct db *db = db_create_scratch(NULL);
    copy_processes(path, db);
    if (!check_copy(db, path, error))
        g_clear_pointer(&db, db_abandon);
    return db;
}

static bool identify(struct import_context *context, const char *path, GError **error)
{
    (void)error;
    return source_is_expected(context, path) && schema_identify(path, NULL) == FILE_FORMAT_1;
}

const struct source format1_source = {"format1", identify, convert, preview};
