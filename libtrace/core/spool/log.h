/* Writes the log in the trace directory, and under a size cap its ring of pieces.
 *
 * For one thread. A function that fails sets errno, and may be called again with the same data. */
#ifndef WARPTRACE_CORE_SPOOL_LOG_H
#define WARPTRACE_CORE_SPOOL_LOG_H

#include <stdbool.h>

#include "libtrace/format/spool.h"

/* `path` must outlive the log. `max_bytes` is 0 for no cap. */
bool log_create(const char *path, const struct spool_header *header, uint64_t max_bytes);

/* Fills in the segment's magic and checksum. */
bool log_append(struct segment segment, const void *payload);

/* Closes the files until the next append: a network file system shows other hosts the new data at
 * close, and on an old kernel the program could close them. */
void log_rest(void);

/* For the successor of a thread that may have been ended in the middle of an append. */
void log_take_over(void);

#endif
