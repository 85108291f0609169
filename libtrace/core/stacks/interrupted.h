/* Takes the stack of the code that a signal has interrupted. */
#ifndef WARPTRACE_CORE_STACKS_INTERRUPTED_H
#define WARPTRACE_CORE_STACKS_INTERRUPTED_H

#include <stdbool.h>

#include "libtrace/format/records.h"

/* Call it once, outside any signal handler. Returns false on a processor whose registers we do not
 * know. */
bool interrupted_prepare(void);

/* For a signal handler. Returns the depth of the stack, which is 1 if unwinding is not safe. The
 * first address is the interrupted instruction plus 1, so that it reads like a return address. */
int interrupted_stack(const void *context, void *addresses[STACK_MAX_DEPTH]);

/* Returns only that first address, without unwinding. */
void *interrupted_place(const void *context);

/* Unwinds even where that may crash or hang. */
int interrupted_stack_anyway(const void *context, void *addresses[STACK_MAX_DEPTH]);

#endif
