/* Call stacks as raw addresses. recorder.h has what probes call. */
#ifndef WARPTRACE_CORE_STACKS_STACKS_H
#define WARPTRACE_CORE_STACKS_STACKS_H

#include "libtrace/format/records.h"

/* The handle of libunwind, or NULL where it is not used. */
void *stacks_libunwind(void);

/* Loads the unwinder and lets it allocate for the calling thread, as a signal handler could not. */
void stacks_prepare(void);

/* The calling thread's return addresses, innermost first. Returns how many. Unless the process is
 * dying, the caller holds forks back. */
int stacks_unwind(void *addresses[STACK_MAX_DEPTH]);

/* The key of these, which is defined in the spool on first use. Keeps errno. */
uint64_t stacks_key(void *const *addresses, int depth);

#endif
