/* A thin layer over SQLite.
 *
 * The first error sticks: later calls do nothing, queries give no rows, and db_close reports it.
 * No file lock or journal is ever used. A database is written once, by one process, under a
 * temporary name.
 *
 * A file that is read may come from anyone. Its tables are checked, our queries use none of its
 * views, and each statement has a budget of work. */
#ifndef WARPTRACE_DB_DB_H
#define WARPTRACE_DB_DB_H

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "libtrace/format/spool_files.h"

struct db;

struct db_value {
    int type;       /* SQLITE_INTEGER, SQLITE_TEXT, SQLITE_BLOB or SQLITE_NULL */
    int64_t number; /* or the size of a blob */
    const void *data;
};

#define INT(value)                             \
    {                                          \
        SQLITE_INTEGER, (int64_t)(value), NULL \
    }
#define INT_IF(condition, value)                                           \
    {                                                                      \
        (condition) ? SQLITE_INTEGER : SQLITE_NULL, (int64_t)(value), NULL \
    }
#define TEXT(value)           \
    {                         \
        SQLITE_TEXT, 0, value \
    } /* NULL if the pointer is */
#define BLOB(data, size)                   \
    {                                      \
        SQLITE_BLOB, (int64_t)(size), data \
    }
#define REF(id) db_reference(id)

/* The id of another row, where 0 means none. */
static inline struct db_value db_reference(int64_t id)
{
    return (struct db_value)INT_IF(id != 0, id);
}

/* Opens a trace's database for reading. It fails unless the tables are as tables.def has them. */
struct db *db_open(const char *path);

/* Opens another tool's database for reading. The caller must check each table that it reads. */
struct db *db_open_foreign(const char *path);

/* Prepares a database from db_open for a query of the user's. Our public views hide the file's own,
 * and a query may exceed its budget if the file's pages are sound. */
void db_allow_user_query(struct db *db);

/* Starts a database with our schema, which appears at `path` once db_close has succeeded. With a
 * NULL path it is a scratch database that vanishes. */
struct db *db_create(const char *path);

/* As db_create, for a file in a scratch directory, which need not reach the disk. With a NULL path
 * the database also has no views. */
struct db *db_create_scratch(const char *path);

/* Opens one more file for reading, as the schema `source`. The caller must check its tables. */
void db_attach(struct db *db, const char *path);
void db_detach(struct db *db);

bool db_close(struct db *db, GError **error);

/* Closes a database without publishing it. */
void db_abandon(struct db *db);

/* For what SQLite cannot know to be wrong. */
void db_fail(struct db *db, const char *reason);

/* Fails with a read error of the attached file, or of the database itself if none is attached. */
void db_fail_reading(struct db *db, const char *reason);

/* False, with the error, once something has failed. */
bool db_check(const struct db *db, GError **error);

sqlite3 *db_handle(const struct db *db);

/* Runs statements, formatted as by sqlite3_mprintf. */
void db_execute(struct db *db, const char *format, ...);

/* Binds a statement, which is cached under the address of `sql`, so that must be a literal or
 * interned. The values must outlive its rows. */
sqlite3_stmt *db_bind(struct db *db, const char *sql, const struct db_value *values, size_t count);

/* Moves to the next row. A loop must read all rows. */
bool db_next(struct db *db, sqlite3_stmt *statement);

#define DB_QUERY(db, sql, ...)                               \
    db_bind(db, sql, (const struct db_value[]){__VA_ARGS__}, \
            sizeof((const struct db_value[]){__VA_ARGS__}) / sizeof(struct db_value))
#define DB_RUN(db, sql, ...) (void)db_next(db, DB_QUERY(db, sql, __VA_ARGS__))

/* Faster than db_next, for millions of rows of numbers: `sql` is "SELECT scan(a, b, ...) FROM", and
 * each row goes to `take`, with NULL as 0. It has at most 16 cells. */
void db_scan(struct db *db, const char *sql, int64_t parameter,
             void (*take)(void *state, const int64_t *cells), void *state);

/* The first cell of a query's last row, or 0. */
static inline int64_t db_number(struct db *db, sqlite3_stmt *row)
{
    int64_t number = 0;
    while (db_next(db, row))
        number = sqlite3_column_int64(row, 0);
    return number;
}

/* Closes another connection, whose failure becomes this one's. */
void db_absorb(struct db *db, struct db *other);

static inline int64_t db_int(sqlite3_stmt *row, int column)
{
    return sqlite3_column_int64(row, column);
}

static inline bool db_is_null(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL;
}

/* The column as valid UTF-8, interned: it is never freed, and equal texts are equal pointers. */
const char *db_text(sqlite3_stmt *row, int column);

#endif
