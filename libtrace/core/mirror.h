/* The background thread that copies new records from the chunks to the log, with a heartbeat. */
#ifndef WARPTRACE_CORE_MIRROR_H
#define WARPTRACE_CORE_MIRROR_H

#include <stdbool.h>

#include "libtrace/format/spool.h"

/* Creates the log and starts the thread. `path` must outlive it. Sets errno on failure. */
bool mirror_start(const char *path, const struct spool_header *header);

/* Copies the rest and writes the end mark. False if the log did not take it all in time. */
bool mirror_finish(void);

#endif
