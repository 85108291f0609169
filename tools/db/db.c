#include "tools/db/db.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/errors.h"
#include "tools/base/scratch_dir.h"
#include "tools/base/texts.h"
#include "tools/db/connection.h"
#include "tools/db/schema.h"

#define VFS_WITHOUT_LOCKS "unix-none"
#define SCAN_CELLS_MAX 16
#define PATH_BYTES_MAX 504 /* for SQLite, which keeps 8 of its 512 for a journal's suffix */

/* SQLite counts its memory under a global lock, unless this comes before any use. */
__attribute__((constructor)) static void disable_memory_status(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

void db_fail_reading(struct db *db, const char *reason)
{
    fail(&db->error,
         "cannot read %s: %s; copy it again, or move it away to read the rest of the trace",
         db->attached_path ? db->attached_path : db->path, reason);
}

void db_fail(struct db *db, const char *reason)
{
    if (db->is_scratch)
        fail(&db->error,
             "cannot write a scratch file in %s: %s; set TMPDIR to a directory with room",
             scratch_root(), reason);
    else if (db->is_written)
        fail(&db->error, "cannot write %s: %s", db->path ? db->path : "a temporary database",
             reason);
    else
        db_fail_reading(db, reason);
}

/* SQLite's words for a quota or a lacking permission do not name it. */
static bool succeeded(struct db *db, int status)
{
    if (status == SQLITE_OK)
        return true;
    int number = status == SQLITE_CANTOPEN ? sqlite3_system_errno(db->handle) : 0;
    if (status == SQLITE_IOERR)
        sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_LAST_ERRNO, &number);
    const char *reason = number ? g_strerror(number) : sqlite3_errmsg(db->handle);
    if (db->attached_path && status != SQLITE_FULL && status != SQLITE_IOERR)
        db_fail_reading(db, reason);
    else
        db_fail(db, reason);
    return false;
}

static bool has_sound_pages(const char *path)
{
    struct db *db = db_open_foreign(path);
    sqlite3_stmt *row = db_bind(db, "PRAGMA main.quick_check(1)", NULL, 0);
    bool is_sound = false;
    while (db_next(db, row))
        is_sound = g_strcmp0(db_text(row, 0), "ok") == 0;
    return db_close(db, NULL) && is_sound;
}

static int is_over_budget(void *context)
{
    struct db *db = context;
    if (db->is_sound || !budget_charge(&db->budget))
        return 0;
    db->is_sound = db->has_user_query && has_sound_pages(db->path);
    if (!db->is_sound)
        db_fail_reading(db, "it is damaged or was altered, so that a query on it would not end");
    return !db->is_sound;
}

/* Sets the budget for a file that is about to be read. */
static void admit(struct db *db, const char *file)
{
    struct stat info;
    if (!db->error && stat(file, &info) == 0)
        budget_set(&db->budget, db->handle, info.st_size, is_over_budget, db);
}

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

static struct db *new_db(const char *path)
{
    struct db *db = g_new0(struct db, 1);
    db->path = g_strdup(path);
    db->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    return db;
}

/* Of a file that exists; NULL after a failure. A file is read as immutable, or one that some SQLite
 * browser has left in WAL mode would need locks. */
static char *uri_of(struct db *db, const char *file, bool is_written)
{
    char real[PATH_MAX];
    if (!realpath(file, real)) {
        db_fail(db, g_strerror(errno));
        return NULL;
    }
    if (strlen(real) > PATH_BYTES_MAX) {
        fail(&db->error,
             "SQLite opens no file whose full path has over %d bytes; use a directory with a "
             "shorter path for %s",
             PATH_BYTES_MAX, file);
        return NULL;
    }
    g_autofree char *escaped = g_uri_escape_string(real, "/", FALSE);
    return g_strconcat("file:", escaped, is_written ? "" : "?mode=ro&immutable=1", NULL);
}

/* Without a file, the database is a scratch one. */
static void connect_to(struct db *db, const char *file)
{
    g_autofree char *uri = file ? uri_of(db, file, db->is_written) : g_strdup("");
    int flags = db->is_written ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    if (uri)
        succeeded(db,
                  sqlite3_open_v2(uri, &db->handle, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                                  VFS_WITHOUT_LOCKS));
    db_execute(db, "PRAGMA trusted_schema = OFF");
    if (!db->error)
        succeeded(db, sqlite3_create_function(db->handle, "read_row", -1, SQLITE_UTF8, db,
                                              rows_read_row, NULL, NULL));
}

void db_attach(struct db *db, const char *path)
{
    db->attached_path = g_strdup(path);
    g_autofree char *uri = uri_of(db, path, false);
    admit(db, path);
    db_execute(db, "ATTACH %Q AS source", uri);
}

void db_detach(struct db *db)
{
    db_execute(db, "DETACH source");
    sqlite3_progress_handler(db->handle, 0, NULL, NULL);
    g_clear_pointer(&db->attached_path, g_free);
}

struct db *db_open_foreign(const char *path)
{
    struct db *db = new_db(path);
    connect_to(db, path);
    admit(db, path);
    return db;
}

struct db *db_open(const char *path)
{
    struct db *db = db_open_foreign(path);
    schema_verify(db, "main", schema_tables());
    return db;
}

void db_allow_user_query(struct db *db)
{
    schema_create_views(db, true);
    db->has_user_query = true;
}

static struct db *create_tables(const char *path, bool is_scratch)
{
    struct db *db = new_db(path);
    db->is_written = true;
    db->is_scratch = is_scratch;
    if (path) {
        db->temporary_path = g_strconcat(path, DB_TEMPORARY_MARK "XXXXXX", NULL);
        int fd = g_mkstemp_full(db->temporary_path, O_RDWR | O_CLOEXEC, 0666);
        if (fd < 0) {
            db_fail(db, g_strerror(errno));
            g_clear_pointer(&db->temporary_path, g_free);
            return db;
        }
        close(fd);
    }
    connect_to(db, db->temporary_path);
    db_execute(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 2048");
    schema_create_tables(db);
    return db;
}

struct db *db_create(const char *path)
{
    struct db *db = create_tables(path, false);
    schema_create_views(db, false);
    return db;
}

struct db *db_create_scratch(const char *path)
{
    struct db *db = create_tables(path, true);
    if (path)
        schema_create_views(db, false);
    return db;
}

/* The spool is deleted next, so the data must be on disk before the name is. */
static void publish(struct db *db)
{
    int fd = open(db->temporary_path, O_RDWR | O_CLOEXEC);
    bool synced = fd >= 0 && (db->is_scratch || fsync(fd) == 0 || errno == EINVAL);
    if (!synced || rename(db->temporary_path, db->path) != 0)
        db_fail(db, g_strerror(errno));
    if (fd >= 0)
        close(fd);
}

bool db_close(struct db *db, GError **error)
{
    g_hash_table_destroy(db->statements);
    sqlite3_close(db->handle);
    budget_clear(&db->budget);
    if (db->temporary_path && !db->error)
        publish(db);
    if (db->temporary_path && db->error)
        unlink(db->temporary_path);
    bool ok = db_check(db, error);
    g_clear_error(&db->error);
    g_free(db->temporary_path);
    g_free(db->attached_path);
    g_free(db->path);
    g_free(db);
    return ok;
}

void db_abandon(struct db *db)
{
    db_fail(db, "abandoned");
    db_close(db, NULL);
}

bool db_check(const struct db *db, GError **error)
{
    return !db->error || fail(error, "%s", db->error->message);
}

sqlite3 *db_handle(const struct db *db)
{
    return db->handle;
}

void db_execute(struct db *db, const char *format, ...)
{
    if (db->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    budget_restart(&db->budget, NULL);
    succeeded(db, sql ? sqlite3_exec(db->handle, sql, NULL, NULL, NULL) : SQLITE_NOMEM);
    sqlite3_free(sql);
}

sqlite3_stmt *db_bind(struct db *db, const char *sql, const struct db_value *values, size_t count)
{
    if (db->error)
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);
    if (!statement) {
        if (!succeeded(db, sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL)))
            return NULL;
        g_hash_table_insert(db->statements, (gpointer)sql, statement);
    }
    budget_restart(&db->budget, statement);
    for (int i = 0; i < (int)count; i++) {
        const struct db_value *value = &values[i];
        if (value->type == SQLITE_INTEGER)
            sqlite3_bind_int64(statement, i + 1, value->number);
        else if (value->type == SQLITE_TEXT)
            sqlite3_bind_text(statement, i + 1, value->data, -1, SQLITE_STATIC);
        else if (value->type == SQLITE_BLOB)
            sqlite3_bind_blob(statement, i + 1, value->data, (int)value->number, SQLITE_STATIC);
        else
            sqlite3_bind_null(statement, i + 1);
    }
    return statement;
}

bool db_next(struct db *db, sqlite3_stmt *statement)
{
    if (!statement)
        return false;
    if (!db->error && budget_step(&db->budget, statement) == SQLITE_ROW)
        return true;
    succeeded(db, sqlite3_reset(statement));
    return false;
}

sqlite3_stmt *db_borrow_statement(struct db *db, const char *sql)
{
    sqlite3_stmt *statement = db_bind(db, sql, NULL, 0);
    if (statement)
        g_hash_table_steal(db->statements, sql);
    return statement;
}

void db_return_statement(struct db *db, const char *sql, sqlite3_stmt *statement)
{
    sqlite3_reset(statement);
    if (statement)
        g_hash_table_insert(db->statements, (gpointer)sql, statement);
}

const char *db_valid_text(const char *text)
{
    if (!text || g_utf8_validate(text, -1, NULL))
        return intern(text);
    g_autofree char *mended = g_utf8_make_valid(text, -1);
    return intern(mended);
}

const char *db_text(sqlite3_stmt *row, int column)
{
    return db_valid_text((const char *)sqlite3_column_text(row, column));
}

struct scan {
    void (*take)(void *state, const int64_t *cells);
    void *state;
};

static void scan_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    const struct scan *scan = sqlite3_user_data(context);
    int64_t cells[SCAN_CELLS_MAX];
    for (int i = 0; i < MIN(count, SCAN_CELLS_MAX); i++)
        cells[i] = sqlite3_value_int64(values[i]);
    scan->take(scan->state, cells);
}

void db_scan(struct db *db, const char *sql, int64_t parameter,
             void (*take)(void *state, const int64_t *cells), void *state)
{
    struct scan scan = {take, state};
    if (db->error ||
        !succeeded(db, sqlite3_create_function(db->handle, "scan", -1, SQLITE_UTF8, &scan, NULL,
                                               scan_row, sqlite3_result_null)))
        return;
    for (sqlite3_stmt *result = DB_QUERY(db, sql, INT(parameter)); db_next(db, result);)
        continue;
}

void db_absorb(struct db *db, struct db *other)
{
    db_close(other, db->error ? NULL : &db->error);
}
