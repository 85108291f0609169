/* Shows where a hung or killed thread last was.
 *
 * A thread stores its samples at its next recorded call, but a hung or killed thread never makes
 * that call. So each thread also publishes its latest sample here, and the log thread records
 * it. */
#ifndef WARPTRACE_CORE_SIGNALS_LATEST_SAMPLES_H
#define WARPTRACE_CORE_SIGNALS_LATEST_SAMPLES_H

#include <stdbool.h>
#include <stdint.h>

/* Safe in a signal handler. */
void latest_samples_publish(uint32_t thread, int64_t time, void *const *addresses, int depth);

/* For the log thread. Returns false if there was no new sample. */
bool latest_samples_write(void);

void latest_samples_reset_in_child(void); /* in a forked child */

#endif
