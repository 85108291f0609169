/* Typed access to the tables of tables.def. Each table T has a `struct T_row` with one member for
 * each column. Code outside db/ and import/ reads a database only through this header.
 *
 * A database and its cursors belong to one thread at a time. After an error, cursors give no rows
 * and writers do nothing; db_check and db_close report it. A file may come from anyone, so a reader
 * must be ready for any value in any column. */
#ifndef WARPTRACE_DB_ROWS_H
#define WARPTRACE_DB_ROWS_H

#include <stddef.h>

#include "tools/db/db.h"

/* The ids of one process lie in [base, base + IDS_PER_PROCESS). */
#define IDS_PER_PROCESS (INT64_C(1) << 32)

/* In any column of integers, this value is written as NULL. */
#define DB_NULL INT64_MIN

static inline int64_t db_if(bool is_known, int64_t value)
{
    return is_known ? value : DB_NULL;
}

static inline int64_t db_or(int64_t value, int64_t otherwise)
{
    return value == DB_NULL ? otherwise : value;
}

/* The types of column, and what a row has where the table has NULL. */
enum column_type {
    DB_TYPE_ID,
    DB_TYPE_INTEGER,   /* 0 */
    DB_TYPE_OPTIONAL,  /* DB_NULL */
    DB_TYPE_NONZERO,   /* 0, which is also written as NULL */
    DB_TYPE_REFERENCE, /* likewise; it is the id of another row, which merging renumbers */
    DB_TYPE_TIME,      /* 0; nanoseconds, which merging moves onto the run's clock */
    DB_TYPE_DURATION,  /* DB_NULL; nanoseconds from the row's `start_ns` */
    DB_TYPE_REAL,      /* 0 */
    DB_TYPE_TEXT,      /* NULL; a cursor gives valid UTF-8 that is interned */
    DB_TYPE_BLOB       /* NULL; what a cursor gives lasts until its next row */
};

#define MEMBER_INTEGER int64_t
#define MEMBER_OPTIONAL int64_t
#define MEMBER_NONZERO int64_t
#define MEMBER_TIME int64_t
#define MEMBER_DURATION int64_t
#define MEMBER_REAL double
#define MEMBER_TEXT const char *
#define MEMBER_BLOB GBytes *

/* clang-format off */
#define TABLE(name) struct name##_row { int64_t id;
#define COLUMN(type, name) MEMBER_##type name;
#define REFERENCE(name, table) int64_t name;
#define END };
#include "tools/db/each_table.h"

enum table_id {
#define TABLE(name) TABLE_##name,
#define COLUMN(type, name)
#define REFERENCE(name, table)
#define END
#include "tools/db/each_table.h"
    TABLE_COUNT
};
/* clang-format on */

/* A column as a member of a set of columns. Every member of a row has eight bytes. */
#define DB_COLUMN(table, column) (UINT64_C(1) << offsetof(struct table##_row, column) / 8)

/* Which rows of one process a cursor gives. Members that are 0 restrict nothing. */
struct db_query {
    int64_t base;     /* of the process's ids */
    uint64_t columns; /* the only ones to read besides the id, which is faster; use no other */
    uint64_t where;   /* a column of integers that must have the value `equals`, or DB_NULL */
    int64_t equals;
    bool differs;      /* it must have any other value but DB_NULL */
    uint64_t order_by; /* one column; rows that tie, and all rows without this, go by id */
    bool is_reversed;
    bool has_all_processes; /* of the file; `base` is then not used */
};

typedef struct {
    struct db *db;
    const char *sql;
    sqlite3_stmt *statement;
    enum table_id table;
    uint64_t columns;
    void *batch; /* rows that were read ahead */
    size_t capacity, count, next;
    bool is_done;
    GBytes *blob;
} db_cursor;

db_cursor db_cursor_open(struct db *db, enum table_id table, struct db_query query);
bool db_cursor_next(db_cursor *cursor, void *row);
void db_cursor_close(db_cursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(db_cursor, db_cursor_close)

/* Loops `row`, a struct, over the rows of one process. Further arguments are members of struct
 * db_query, as in DB_EACH(db, kernel, row, base, .order_by = DB_COLUMN(kernel, start_ns)).
 * Loops may be nested, and may be left early. */
#define DB_EACH(db, table, row, ...)                                                        \
    for (struct table##_row row = {0}, *row##_once = &row; row##_once; row##_once = NULL)   \
        for (g_auto(db_cursor) row##_cursor =                                               \
                 db_cursor_open(db, TABLE_##table, (struct db_query){.base = __VA_ARGS__}); \
             db_cursor_next(&row##_cursor, &row);)

/* How many rows such a loop would have, and whether it would have any. */
int64_t db_count(struct db *db, enum table_id table, struct db_query query, int64_t limit);
#define DB_COUNT(db, table, ...) \
    db_count(db, TABLE_##table, (struct db_query){.base = __VA_ARGS__}, -1)
#define DB_ANY(db, table, ...) \
    (db_count(db, TABLE_##table, (struct db_query){.base = __VA_ARGS__}, 1) > 0)

/* Reads the row with that id into `*row`, without its blob. If there is none, it returns false and
 * `*row` is zeroed. */
bool db_get(struct db *db, enum table_id table, int64_t id, void *row);
#define DB_GET(db, table, id, row) db_get(db, TABLE_##table, id, (struct table##_row *){row})

/* The text of a row of `string`, interned, or NULL. */
const char *db_string(struct db *db, int64_t id);

/* Writes a row in place of any with the same id, and returns the id. A row with the id 0 gets the
 * next free one, except in `process`, where 0 is the first id. */
int64_t db_put(struct db *db, enum table_id table, const void *row);

/* As in DB_PUT(db, note, .code = NOTE_SPOOL, .text = text). */
#define DB_PUT(db, table, ...) db_put(db, TABLE_##table, &(const struct table##_row){__VA_ARGS__})

#endif
