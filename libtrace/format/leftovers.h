/* Measures and deletes the files that a recording or its import leaves beside a log. */
#ifndef WARPTRACE_FORMAT_LEFTOVERS_H
#define WARPTRACE_FORMAT_LEFTOVERS_H

#include <stdint.h>

#define DB_SUFFIX ".db"
#define DB_DRAFT_MARK ".draft-" /* a temporary database has this after its final name */

/* Returns the size of the log and all its pieces in bytes, or 0 if the log is gone. */
uint64_t leftovers_log_bytes(const char *log_path);

/* Deletes the temporary databases of this log's imports. An import that is still running fails. */
void leftovers_remove_drafts(const char *log_path);

#endif
