/* One line on stderr that says how far long work has come. It shows only on a terminal, only once
 * the command has worked for a second, and leaves nothing behind. Print nothing while it runs. */
#ifndef WARPTRACE_BASE_PROGRESS_H
#define WARPTRACE_BASE_PROGRESS_H

#include <stdint.h>

/* Begins a step, such as "reading processes", which replaces the one before. `what` must be static.
 * `total` is in any unit, or 0 if it is not known. */
void progress_start(const char *what, int64_t total);

/* From any thread. */
void progress_add(int64_t done);

/* Wipes the line. It does nothing if no step runs. */
void progress_stop(void);

#endif
