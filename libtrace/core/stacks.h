/* Call stacks as raw addresses. recorder.h has what probes call. */
#ifndef WARPTRACE_CORE_STACKS_H
#define WARPTRACE_CORE_STACKS_H

#include "libtrace/format/records.h"

/* The calling thread's return addresses, innermost first. Returns how many. */
int stacks_unwind(void *addresses[STACK_MAX_DEPTH]);

/* The key of these, which is defined in the spool on first use. Keeps errno. */
uint64_t stacks_key(void *const *addresses, int depth);

#endif
