/* Keeps our signal handler off the program's stacks, which may be small. A thread with no signal
 * stack gets a spare one, of which sigaltstack tells the program nothing. */
#ifndef WARPTRACE_CORE_SIGNALS_SIGNAL_STACK_H
#define WARPTRACE_CORE_SIGNALS_SIGNAL_STACK_H

#include <stdbool.h>

/* For the calling thread. False if the program's own is too small to share. `on_change` is called,
 * maybe in a handler, before the program sets or leaves such a one later. */
bool signal_stack_provide(void (*on_change)(void));

/* When the thread ends. */
void signal_stack_release(void);

#endif
