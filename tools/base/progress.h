/* A progress line on stderr. It shows only on a terminal, after the command has worked for a
 * second, and is erased at the end. Do not print anything else while a step runs. */
#ifndef WARPTRACE_BASE_PROGRESS_H
#define WARPTRACE_BASE_PROGRESS_H

#include <stdint.h>

/* Begins a step, such as "reading processes", which replaces the one before. `what` must be static.
 * `total` is in any unit, or 0 if it is not known. */
void progress_start(const char *what, int64_t total);

/* Any thread may call this. */
void progress_add(int64_t done);

/* Erases the line. It does nothing if no step runs. */
void progress_stop(void);

#endif
