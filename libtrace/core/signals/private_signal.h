/* A signal that the program can neither block, catch nor wait for. */
#ifndef WARPTRACE_CORE_SIGNALS_PRIVATE_SIGNAL_H
#define WARPTRACE_CORE_SIGNALS_PRIVATE_SIGNAL_H

#include <stdbool.h>

#define PRIVATE_SIGNAL 33

/* Has `on_timer` called, with all signals blocked and on the signal stack, when a timer sends the
 * signal. Call it once, after the process has started a thread. False if libc is not glibc. */
bool private_signal_catch(void (*on_timer)(const void *context));

#endif
