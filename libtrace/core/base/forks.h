/* Holds a fork back while another thread takes or defines a stack.
 *
 * That work takes the loader's lock and the unwinder's. A child would inherit them locked, and hang
 * in its next dlopen. Neither side waits for more than a second, since it may hold a lock that the
 * other needs. Holds nest. */
#ifndef WARPTRACE_CORE_BASE_FORKS_H
#define WARPTRACE_CORE_BASE_FORKS_H

#include <stdbool.h>

/* Call it once, before the first record. */
void forks_configure(void);

/* False in a child of vfork or of a raw clone, for which no fork handler has run. */
bool forks_is_own_process(void);

/* Waits for a fork that is under way. May change errno. */
void forks_hold(void);

/* For a signal handler. False if a fork is under way, and then nothing is held. */
bool forks_try_hold(void);

void forks_release(void);

#endif
