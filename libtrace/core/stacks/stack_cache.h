/* Recognises a call stack that the thread has had before. That is several times faster than
 * unwinding. It works only on x86-64.
 *
 * An entry lists each return address, and its location on the stack. If the stack pointer is the
 * same and those locations hold the same addresses, then the stack is the same. A loop goes through
 * its stacks in the same order each time, so the cache remembers which entries came after each
 * entry. */
#ifndef WARPTRACE_CORE_STACKS_STACK_CACHE_H
#define WARPTRACE_CORE_STACKS_STACK_CACHE_H

#include <stdint.h>

/* `frame` is the frame address of the caller. Both calls must come from the same function.
 * `context` is any number that helps to guess the stack, such as a hash of the Python frames. */

/* Returns the key of the current stack, or 0 if that stack is not one of the predicted ones. */
uint64_t stack_cache_predict(const void *frame, uint64_t context);

/* After a failed prediction, gives the key that unwinding has found. */
void stack_cache_learn(const void *frame, uint64_t context, uint64_t key);

#endif
