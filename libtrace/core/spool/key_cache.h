/* Remembers which keys the spool has defined already, so that a name or a stack is written once.
 *
 * The cache has a fixed size and no lock. If it evicts a key, or two threads race to add one, the
 * only cost is a repeated definition. */
#ifndef WARPTRACE_CORE_SPOOL_KEY_CACHE_H
#define WARPTRACE_CORE_SPOOL_KEY_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Hashes the bytes into a key, which is never 0. Each kind of definition uses its own seed. */
uint64_t key_of_bytes(const void *data, size_t size, uint64_t seed);

bool key_cache_has(uint64_t key);
void key_cache_add(uint64_t key);

/* Empties the cache. Call it in a forked child, and when a size cap is about to delete
 * definitions. */
void key_cache_clear(void);

#endif
