/* Makes way for a program that confines itself. */
#ifndef WARPTRACE_CORE_SESSION_SANDBOX_H
#define WARPTRACE_CORE_SESSION_SANDBOX_H

#include "libtrace/core/base/confinement.h"

/* The program is about to confine itself. Ends the recording if that cannot go on there. False in
 * a child of vfork, which must not change its parent's state. */
bool sandbox_expect(enum confinement level);

/* Leaves the calling thread alone in the process. False, and nothing is done, unless all others
 * are ours. */
bool sandbox_stop_threads(void);
void sandbox_restart_threads(void);

#endif
