/* Records the path, the addresses and the build id of each module (executable or shared library)
 * that appears in a stack. */
#ifndef WARPTRACE_CORE_STACKS_MODULES_H
#define WARPTRACE_CORE_STACKS_MODULES_H

#include <stddef.h>
#include <stdint.h>

/* Defines the modules that hold these addresses. Returns the highest ordinal so far. */
uint32_t modules_emit_for(void *const *addresses, size_t count);

void modules_emit_executable(void);

struct extent {
    uintptr_t start, end;
};

/* The executable part of the module that holds this address; empty if there is none. */
struct extent modules_code_at(uintptr_t address);

/* Starts the ordinals again in a forked child. */
void modules_reset_in_child(void);

#endif
