/* Takes the stack of the code that a signal has interrupted. */
#ifndef WARPTRACE_CORE_STACKS_INTERRUPTED_H
#define WARPTRACE_CORE_STACKS_INTERRUPTED_H

#include <stdbool.h>

#include "libtrace/format/records.h"

/* Call it once, outside any handler. False on a processor whose registers we do not know. */
bool interrupted_prepare(void);

/* For a handler, with its context. Returns the depth, which is 1 where unwinding is not safe. The
 * first address is given as if it were a return address too. */
int interrupted_stack(const void *context, void *addresses[STACK_MAX_DEPTH]);

/* That first address alone. */
void *interrupted_place(const void *context);

/* Unwinds even where that may crash or hang. */
int interrupted_stack_anyway(const void *context, void *addresses[STACK_MAX_DEPTH]);

#endif
