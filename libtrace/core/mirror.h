/* Copies new records from the chunks to the log in the background, with a heartbeat. */
#ifndef WARPTRACE_CORE_MIRROR_H
#define WARPTRACE_CORE_MIRROR_H

#include <stdbool.h>

#include "libtrace/format/spool.h"

/* Creates the log, as log_create does, and starts the threads. Sets errno on failure. */
bool mirror_start(const char *path, const struct spool_header *header, uint64_t max_bytes);

/* Copies the rest and writes the end mark. False if the log did not take it all in time. */
bool mirror_finish(void);

#endif
