/* Samples the stacks of threads while they compute between two calls. recorder.h has what probes
 * call. */
#ifndef WARPTRACE_CORE_SIGNALS_SAMPLER_H
#define WARPTRACE_CORE_SIGNALS_SAMPLER_H

#include <stdbool.h>

void sampler_configure(bool is_wanted);

/* Records the samples that the calling thread has taken so far. */
void sampler_store(void);

/* Stops all threads' samples for good. */
void sampler_shut(void);

/* A forked child has no timer. */
void sampler_forget(void);

#endif
