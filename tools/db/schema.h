/* The layout of a trace database, which schema.sql holds. */
#ifndef WARPTRACE_DB_SCHEMA_H
#define WARPTRACE_DB_SCHEMA_H

#include "tools/db/db.h"

#define FORMAT_VERSION 1
#define APPLICATION_ID 0x57545243 /* "WTRC" */

/* The ids of one process lie in [base, base + IDS_PER_PROCESS). */
#define IDS_PER_PROCESS (INT64_C(1) << 32)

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

void schema_create(struct db *db);

/* Fails `db` unless the schema `name` has each of our tables exactly as we define it. Other tables,
 * indexes and views may be there too. */
void schema_verify(struct db *db, const char *name);

/* Creates our views as temporary ones, which hide whatever the file stores under their names. */
void schema_hide_views(struct db *db);

enum file_kind {
    FILE_TRACE,
    FILE_FOREIGN, /* not ours */
    FILE_UNUSABLE /* ours, or perhaps so, but cut short, unreadable or too new */
};

/* Judges a file by its header. Sets `error` unless it is a trace. */
enum file_kind schema_identify(const char *path, GError **error);

#endif
