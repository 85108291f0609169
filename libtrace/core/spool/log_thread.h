/* Copies new records from the chunks to the log in the background, and adds a heartbeat.
 *
 * There are two threads. The *copier* is the only thread that writes the log. The *keeper* shares
 * the program's descriptors and mostly sleeps. To stop them, a thread sets a flag, wakes the copier
 * and joins the keeper, which joins the copier. */
#ifndef WARPTRACE_CORE_SPOOL_LOG_THREAD_H
#define WARPTRACE_CORE_SPOOL_LOG_THREAD_H

#include <stdbool.h>

#include "libtrace/format/spool.h"

#define LOG_THREADS 2

/* Creates the log, as log_create does, and starts the threads. Sets errno on failure. */
bool log_thread_open(const char *path, const struct spool_header *header, uint64_t max_bytes);

/* If the process cannot have our threads, the thread that has filled a chunk copies it inline. That
 * thread must block signals and disable cancellation first. */
bool log_thread_is_running(void);
void log_thread_copy_inline(void);

/* Copies the remaining records, and writes the end mark. Returns false if that failed or timed
 * out. */
bool log_thread_finish(void);

/* Does the same on the calling thread, after an exec has ended all other threads at any point of
 * their work. */
bool log_thread_finish_after_program(void);

/* Stop and restart the threads, for a system call that needs a process with one thread. They return
 * false on failure. */
bool log_thread_stop(void);
bool log_thread_start(void);

#endif
