/* A signal that the program can neither block, catch nor wait for. */
#ifndef WARPTRACE_CORE_SIGNALS_PRIVATE_SIGNAL_H
#define WARPTRACE_CORE_SIGNALS_PRIVATE_SIGNAL_H

#include <stdbool.h>

#define PRIVATE_SIGNAL 33

/* Installs `on_timer` for the signals that a timer sends. It runs on the signal stack, with all
 * signals blocked. Call this once, after the process has started a thread. Returns false if libc is
 * not glibc. */
bool private_signal_catch(void (*on_timer)(const void *context));

#endif
