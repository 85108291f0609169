/* The layout of a trace database, which tables.def and views.sql hold. */
#ifndef WARPTRACE_DB_SCHEMA_H
#define WARPTRACE_DB_SCHEMA_H

#include "tools/db/rows.h"

#define FORMAT_VERSION 2
#define APPLICATION_ID 0x57545243 /* "WTRC" */

/* The statements that create our tables. */
const char *schema_tables(void);

void schema_create_tables(struct db *db);

/* Temporary views hide whatever a file stores under their names. */
void schema_create_views(struct db *db, bool are_temporary);

/* Fails `db` unless the schema `name` has each table letter for letter as the statements `tables`
 * define it. Other tables, indexes and views may be there too. */
void schema_verify(struct db *db, const char *name, const char *tables);

enum file_kind {
    FILE_TRACE,
    FILE_FORMAT_1,
    FILE_FOREIGN, /* not ours */
    FILE_UNUSABLE /* ours, or perhaps so, but cut short, unreadable or too new */
};

/* Judges a file by its header. Sets `error` unless it is a trace. */
enum file_kind schema_identify(const char *path, GError **error);

#endif
