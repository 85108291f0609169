/* Keeps the program's look-ups of MPI and CUPTI functions correct, although the preload exports
 * those functions.
 *
 * A program may ask whether such a function exists, by a weak reference or with dlsym. If only the
 * preload has the function, the answer must be no. A program may also take MPI functions from the
 * handle of the MPI library, as Julia does. It must then get the preload's functions. */
#ifndef WARPTRACE_PRELOAD_LOOKUPS_H
#define WARPTRACE_PRELOAD_LOOKUPS_H

#include <link.h>

/* Sets the object's weak references to NULL where they lead to a function that only we have. */
void lookups_hide_absent(const struct dl_phdr_info *object);

#endif
