/* What the program's own sandbox still lets us do. A sandbox that the process has inherited, as a
 * container's, has let it start programs, and is taken to allow the recorder too. */
#ifndef WARPTRACE_CORE_BASE_CONFINEMENT_H
#define WARPTRACE_CORE_BASE_CONFINEMENT_H

#include <linux/filter.h>
#include <stdbool.h>

enum confinement {
    CONFINED_NOT,
    CONFINED_NO_IMPORT,  /* we start no process */
    CONFINED_NO_THREADS, /* nor a thread */
    CONFINED_NO_CALLS    /* we make no system call that can be avoided */
};

/* Call it when the library loads. */
void confinement_configure(void);

/* What would follow from this seccomp filter. NULL stands for seccomp's strict mode. */
enum confinement confinement_of_filter(const struct sock_fprog *filter);

/* Confinement only ever grows, and a forked child keeps it. */
void confinement_raise(enum confinement level);
enum confinement confinement_level(void);

/* True above CONFINED_NOT. Also notices a sandbox that was set up past libc. */
bool confinement_is_own(void);

#endif
