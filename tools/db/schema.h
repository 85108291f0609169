/* The layout of a trace database, which tables.def and views.sql hold. */
#ifndef WARPTRACE_DB_SCHEMA_H
#define WARPTRACE_DB_SCHEMA_H

#include "tools/db/rows.h"

#define FORMAT_VERSION 2
#define APPLICATION_ID 0x57545243 /* "WTRC" */

/* TRANSITION: the macros below serve the readers that still use SQL. */

/* For a query on one process: bind its base as the first parameter. */
#define OF_PROCESS(id) id " BETWEEN ?1 AND ?1 + 4294967295"

/* The text that a column refers to. */
#define STRING(id) "(SELECT text FROM string WHERE string.id = " id ")"

/* The name of the enum copy_direction in a column. */
#define DIRECTION(column)                                                                          \
    "CASE " column " WHEN 0 THEN 'HtoD' WHEN 1 THEN 'DtoH' WHEN 2 THEN 'DtoD' WHEN 3 THEN 'PtoP' " \
    "ELSE 'HtoH' END"

/* A process has this among its strings if its rank comes from the launcher, and not from MPI. */
#define LAUNCHERS_RANK_MARK "(rank from the launcher)"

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
