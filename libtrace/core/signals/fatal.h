/* Catches the signals that are about to end the process, and then lets them end it.
 *
 * Our handler only ever stands in for the default action, and the program is told that it is that.
 * It never comes between the kernel and a handler of the program's. Such a handler, as Open MPI and
 * gfortran install, usually ends by raising the signal again, and then we see it. */
#ifndef WARPTRACE_CORE_SIGNALS_FATAL_H
#define WARPTRACE_CORE_SIGNALS_FATAL_H

#include <signal.h>
#include <stdbool.h>

/* Call it when the recording has opened. */
void fatal_watch(void);

/* Gives the signals back to their default actions. False if we had none. */
bool fatal_withdraw(void);

/* A thread is about to get a signal stack with room for only one handler. A signal that such a
 * handler raises, as abort does, would overflow it on the way to ours. So we withdraw. */
void fatal_note_small_stack(void);

/* For a dying process: gives a signal to this handler, and unblocks it on the calling thread. */
void fatal_divert(int number, void (*handler)(int number));

#endif
