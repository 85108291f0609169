/* For the functions that the preload exports in the place of a library's. */
#ifndef WARPTRACE_CORE_BASE_INTERPOSE_H
#define WARPTRACE_CORE_BASE_INTERPOSE_H

#include <stdbool.h>

typedef void (*any_function)(void);
typedef void *symbol_lookup(void *handle, const char *name);

/* The dlsym behind the preload's. Safe before libc and the sanitizers are set up. */
symbol_lookup *interpose_dlsym(void);

/* The rest keep errno and leave no dlerror. */

/* The preload's own function of that name, or NULL. */
any_function interpose_own(const char *name);

/* The function that the code at `caller` would have found without us, or NULL. */
any_function interpose_visible(const char *name, const void *caller);

/* The function that a call from `caller` is meant for, or NULL. If none is visible from there, that
 * is the one in the adopted library, or else in one of `sonames`, a list that ends with NULL. */
any_function interpose_next(const char *name, const void *caller, const char *const *sonames);

/* Adopts the library that holds this function, unless one is adopted already. It stays loaded. */
void interpose_adopt(any_function function);

#endif
