/* Shows an export as temporary tables of a fixed shape, whichever version of Nsight wrote it.
 *
 * Nsight creates a table only when it has rows for it, and its versions differ in their columns.
 * Here a missing table is empty and a missing column NULL. tables.c lists them. A column `process`
 * holds a global id without its thread, and `thread` the rest. */
#ifndef WARPTRACE_IMPORT_NSYS_TABLES_H
#define WARPTRACE_IMPORT_NSYS_TABLES_H

#include "tools/db/db.h"

#define PID_OF(process) ((process)&0xffffff)

/* Returns NULL, with the error, if a table lacks a required column. `by_process` makes it quick to
 * read many processes in turn, at the cost of a temporary copy. */
struct db *tables_open(const char *path, bool by_process, GError **error);

/* False for a view or a virtual table of that name, since reading one could run for ever. */
bool tables_has_table(struct db *db, const char *name);

/* The first cell of the last row, interned; NULL if there is none. */
const char *tables_text(struct db *db, sqlite3_stmt *row);

#endif
