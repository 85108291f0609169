/* Limits the work of each SQL statement in proportion to the size of the file that it reads.
 *
 * Our queries take a few steps of SQLite's machine for each byte. A crafted file can make them take
 * without end: its pages can refer to the same page many times, and its rows can make a join
 * quadratic. The budget stops all of these. Only db.c uses it. */
#ifndef WARPTRACE_DB_BUDGET_H
#define WARPTRACE_DB_BUDGET_H

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one sets no limit. */
struct budget {
    int64_t ticks_max;     /* for one run of one statement */
    GHashTable *ticks;     /* that each statement has used since its restart */
    sqlite3_stmt *running; /* NULL for the statements that budget_step does not run */
};

/* From now on SQLite calls `is_over` now and then, and stops the statement if that returns 1. */
void budget_set(struct budget *budget, sqlite3 *handle, int64_t file_bytes, int (*is_over)(void *),
                void *context);

/* For `is_over`. Charges the running statement, and returns true if it has used up its budget. */
bool budget_charge(struct budget *budget);

/* Gives a statement its whole budget again. */
void budget_restart(struct budget *budget, sqlite3_stmt *statement);

/* As sqlite3_step. */
int budget_step(struct budget *budget, sqlite3_stmt *statement);

void budget_clear(struct budget *budget);

#endif
