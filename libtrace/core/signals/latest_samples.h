/* A thread stores its samples at its next call, which a hung or killed one never makes. So it also
 * leaves the newest one here, where the log's thread picks it up. */
#ifndef WARPTRACE_CORE_SIGNALS_LATEST_SAMPLES_H
#define WARPTRACE_CORE_SIGNALS_LATEST_SAMPLES_H

#include <stdbool.h>
#include <stdint.h>

/* Safe in a signal handler. */
void sightings_leave(uint32_t thread, int64_t time, void *const *addresses, int depth);

/* For the log's thread. False if there were none. */
bool sightings_record(void);

void sightings_forget(void); /* in a forked child */

#endif
