/* Tracks the unloading of modules that appear in stacks, since other code may then be loaded at the
 * same addresses. It takes no lock: its list only grows, and all fields are atomic. */
#ifndef WARPTRACE_CORE_STACKS_UNLOADS_H
#define WARPTRACE_CORE_STACKS_UNLOADS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Watches the module at these addresses, because it appears in a stack. */
void unloads_watch(uintptr_t start, uintptr_t end);

/* Call these after dlclose, and when an object has been loaded. */
void unloads_note_close(void);
void unloads_note_load(const struct dl_phdr_info *object);

/* How often dlclose has been called. */
uint64_t unloads_closes(void);

/* Starts at 0, and rises whenever a watched module is unloaded. Within one generation an address
 * always means the same code. */
uint32_t unloads_generation(void);

/* True if a watched module at this address was unloaded. Safe in a signal handler. */
bool unloads_vacated(uintptr_t address);

/* True once an object has been loaded at such an address. */
bool unloads_reused(void);

#endif
