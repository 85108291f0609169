/* Keeps our signal handler off the program's stacks, which may be small. A thread without a signal
 * stack gets a spare one. The program's calls of sigaltstack do not show the spare stack. */
#ifndef WARPTRACE_CORE_SIGNALS_SIGNAL_STACK_H
#define WARPTRACE_CORE_SIGNALS_SIGNAL_STACK_H

#include <stdbool.h>

/* Makes sure that the calling thread has a signal stack. Returns false if the program has set one
 * that is too small to share. `on_change` is called before the program later sets or removes such a
 * small stack; that call may come from a signal handler. */
bool signal_stack_provide(void (*on_change)(void));

/* Frees the spare stack when the thread ends. */
void signal_stack_release(void);

#endif
