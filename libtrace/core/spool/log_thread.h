/* Copies new records from the chunks to the log in the background, with a heartbeat. */
#ifndef WARPTRACE_CORE_SPOOL_LOG_THREAD_H
#define WARPTRACE_CORE_SPOOL_LOG_THREAD_H

#include <stdbool.h>

#include "libtrace/format/spool.h"

#define MIRROR_THREADS 2

/* Creates the log, as log_create does, and starts the threads. Sets errno on failure. */
bool mirror_start(const char *path, const struct spool_header *header, uint64_t max_bytes);

/* Where the process cannot have threads of ours, a thread that has filled a chunk does the copying.
 * It must hold off signals and cancellation. */
bool mirror_has_threads(void);
void mirror_copy_without_threads(void);

/* Copies the rest and writes the end mark. False if the log did not take it all in time. */
bool mirror_finish(void);

/* The same on the calling thread, when the others have been ended at any moment. */
bool mirror_finish_after_program(void);

/* For a moment in which the process must have no thread of ours. False on failure. */
bool mirror_stop_threads(void);
bool mirror_start_threads(void);

#endif
