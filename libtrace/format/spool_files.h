/* Measures and deletes the files that a recording or its import leaves beside a log. */
#ifndef WARPTRACE_FORMAT_SPOOL_FILES_H
#define WARPTRACE_FORMAT_SPOOL_FILES_H

#include <stdint.h>

#define DB_SUFFIX ".db"
#define DB_TEMPORARY_MARK ".draft-" /* a temporary database has this after its final name */

/* Returns the size of the log and all its pieces in bytes, or 0 if the log is gone. */
uint64_t spool_log_bytes(const char *log_path);

/* Deletes the temporary databases of this log's imports. An import that is still running fails. */
void spool_remove_temporary_databases(const char *log_path);

#endif
