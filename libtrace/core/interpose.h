/* For the functions that the preload exports in the place of a library's. */
#ifndef WARPTRACE_CORE_INTERPOSE_H
#define WARPTRACE_CORE_INTERPOSE_H

typedef void (*any_function)(void);

/* The function that the code at `caller` would have called without us, or NULL. The last resort is
 * the libraries of `sonames`, a list that ends with NULL. Keeps errno and leaves no dlerror. */
any_function interpose_next(const char *name, void *caller, const char *const *sonames);

#endif
