/* The files that a recording or its import can leave beside a log. */
#ifndef WARPTRACE_FORMAT_LEFTOVERS_H
#define WARPTRACE_FORMAT_LEFTOVERS_H

#include <stdint.h>

#define DB_SUFFIX ".db"
#define DB_DRAFT_MARK ".draft-" /* follows the final name in a temporary one */

/* The bytes of the log and its pieces. 0 if the log is gone. */
uint64_t leftovers_log_bytes(const char *log_path);

/* Deletes the unfinished databases of imports of this log. An import that still runs then fails. */
void leftovers_remove_drafts(const char *log_path);

#endif
