/* Makes look-ups of MPI's and CUPTI's functions come out right, although the preload exports them.
 *
 * A program may ask whether it has such a function, by a weak reference or with dlsym. Where no
 * library behind the preload has it, the answer must be no. And a program that takes MPI's
 * functions from the library's own handle, as Julia does, must get ours. */
#ifndef WARPTRACE_PRELOAD_LOOKUPS_H
#define WARPTRACE_PRELOAD_LOOKUPS_H

#include <link.h>

/* Sets the object's weak references to NULL where they lead to a function that only we have. */
void lookups_hide_absent(const struct dl_phdr_info *object);

#endif
