/* Remembers which keys the spool defines already, so that a name or a stack is written once.
 *
 * The set is a fixed-size cache without locks. Forgetting a key, or two threads racing for one,
 * costs a repeated definition and nothing else. */
#ifndef WARPTRACE_CORE_SPOOL_KEY_CACHE_H
#define WARPTRACE_CORE_SPOOL_KEY_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Never 0. Keys of different seeds do not meet. */
uint64_t names_key(const void *data, size_t size, uint64_t seed);

bool names_known(uint64_t key);
void names_remember(uint64_t key);

/* Empties the set: in a forked child, or when a size cap is about to drop definitions. */
void names_forget(void);

#endif
