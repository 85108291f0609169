/* Catches the signals that are about to end the process, records them, and lets them end it.
 *
 * Our handler replaces only the default action, and sigaction still reports the default action to
 * the program. It never runs in place of a handler of the program's. Open MPI and gfortran install
 * such handlers. They usually end by raising the signal again, and then our handler runs. */
#ifndef WARPTRACE_CORE_SIGNALS_FATAL_H
#define WARPTRACE_CORE_SIGNALS_FATAL_H

#include <signal.h>
#include <stdbool.h>

/* Call it when the recording has opened. */
void fatal_watch(void);

/* Restores the default actions. Returns false if our handler was not installed. */
bool fatal_withdraw(void);

/* Call it before a thread gets a signal stack with room for only one handler. If that handler
 * raises a signal, as abort does, our handler would overflow the stack. So this removes our
 * handlers. */
void fatal_note_small_stack(void);

/* For a crashing process: installs this handler, and unblocks the signal on the calling thread. */
void fatal_divert(int number, void (*handler)(int number));

#endif
