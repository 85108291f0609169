/* Recognises a call stack that the thread has had before, several times faster than unwinding.
 *
 * A route lists where on the stack each return address lay. If the stack pointer is the same and
 * those places hold the same addresses, then frame by frame it is the same stack. A loop takes its
 * routes in the same order each time, so each route remembers the ones that followed it. */
#ifndef WARPTRACE_CORE_STACKS_STACK_CACHE_H
#define WARPTRACE_CORE_STACKS_STACK_CACHE_H

#include <stdint.h>

/* `frame` is the frame address of the one function that calls both of these. */

/* The key of the present stack, or 0 if it is not the expected one. */
uint64_t routes_predict(const void *frame);

/* Tells which stack it was instead. */
void routes_learn(const void *frame, uint64_t key);

#endif
