/* The state of an open database, which db.c and rows.c share. */
#ifndef WARPTRACE_DB_CONNECTION_H
#define WARPTRACE_DB_CONNECTION_H

#include "tools/db/budget.h"
#include "tools/db/db.h"

struct db {
    sqlite3 *handle;
    char *path;
    char *temporary_path; /* its name while it is written */
    char *attached_path;  /* of the file that is being copied into it, or NULL */
    bool is_written, is_scratch;
    bool has_user_query;
    bool is_sound; /* its pages were checked */
    struct budget budget;
    GHashTable *statements; /* that are not in use, by the address of their SQL */
    void *cursor;           /* whose batch read_row is to fill, during a step of that cursor's */
    GError *error;
};

/* Takes a statement out of the cache, so that another loop may run the same SQL meanwhile. It is
 * NULL after an error. */
sqlite3_stmt *db_borrow_statement(struct db *db, const char *sql);
void db_return_statement(struct db *db, const char *sql, sqlite3_stmt *statement);

/* Interned, with bytes that are not UTF-8 replaced. NULL for NULL. */
const char *db_valid_text(const char *text);

/* The SQL function read_row. Its user data is the database. */
void rows_read_row(sqlite3_context *context, int count, sqlite3_value **values);

#endif
