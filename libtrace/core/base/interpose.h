/* Finds the real function behind one that the preload exports in place of a library's. */
#ifndef WARPTRACE_CORE_BASE_INTERPOSE_H
#define WARPTRACE_CORE_BASE_INTERPOSE_H

#include <stdbool.h>

typedef void (*any_function)(void);
typedef void *symbol_lookup(void *handle, const char *name);

/* Returns the dlsym that the preload's dlsym hides. Safe before libc and the sanitizers are
 * initialised. */
symbol_lookup *interpose_dlsym(void);

/* The functions below keep errno, and leave no message for dlerror. */

/* The preload's own function of that name, or NULL. */
any_function interpose_own(const char *name);

/* The function that the code at `caller` would have found without us, or NULL. */
any_function interpose_visible(const char *name, const void *caller);

/* Returns the function that a call from `caller` is meant for, or NULL. If no such function is
 * visible from there, it searches the adopted library and then `sonames`, a list that ends with
 * NULL. */
any_function interpose_next(const char *name, const void *caller, const char *const *sonames);

/* Makes interpose_next search the library that holds this function, and keeps that library loaded.
 * Only the first call has an effect. */
void interpose_adopt(any_function function);

#endif
