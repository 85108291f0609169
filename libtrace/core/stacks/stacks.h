/* Takes call stacks, as raw return addresses. Probes use the functions in recorder.h. */
#ifndef WARPTRACE_CORE_STACKS_STACKS_H
#define WARPTRACE_CORE_STACKS_STACKS_H

#include "libtrace/format/records.h"

/* The handle of libunwind, or NULL where it is not used. */
void *stacks_libunwind(void);

/* Loads the unwinder and lets it allocate its memory for the calling thread. A signal handler could
 * not do that safely. */
void stacks_prepare(void);

/* Stores the calling thread's return addresses, innermost first, and returns their number. The
 * caller must have called forks_hold, unless the process is crashing. */
int stacks_unwind(void *addresses[STACK_MAX_DEPTH]);

/* Returns the key of these addresses, and defines the stack in the spool on first use. Keeps
 * errno. */
uint64_t stacks_key(void *const *addresses, int depth);

#endif
