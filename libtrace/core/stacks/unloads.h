/* Follows the unloading of modules that stacks have run through, since other code may then be
 * loaded at the same addresses. Takes no lock of its own. */
#ifndef WARPTRACE_CORE_STACKS_UNLOADS_H
#define WARPTRACE_CORE_STACKS_UNLOADS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* A stack runs through the module that starts at this address. */
void unloads_watch(uintptr_t start, uintptr_t end);

/* Call these after dlclose, and when an object has been loaded. */
void unloads_note_close(void);
void unloads_note_load(const struct dl_phdr_info *object);

/* How often dlclose has been called. */
uint64_t unloads_closes(void);

/* Goes up from 0 whenever a watched module goes. An address means one thing within a generation. */
uint32_t unloads_generation(void);

/* True if a watched module has gone from this address. Safe in a signal handler. */
bool unloads_vacated(uintptr_t address);

/* True once an object has been loaded at such an address. */
bool unloads_reused(void);

#endif
