/* Adapts the recording to a program that enters a sandbox or a namespace. */
#ifndef WARPTRACE_CORE_SESSION_SANDBOX_H
#define WARPTRACE_CORE_SESSION_SANDBOX_H

#include "libtrace/core/base/confinement.h"

/* Call it just before the program confines itself. Ends the recording if the sandbox would not
 * allow it. Returns false and does nothing in a child of vfork, which must not change its parent's
 * state. */
bool sandbox_prepare(enum confinement level);

/* Stops our threads, so that the calling thread is the only one. Returns false and does nothing if
 * the program has other threads. */
bool sandbox_stop_threads(void);
void sandbox_restart_threads(void);

#endif
