/* Works out what the recorder may still do inside a sandbox that the program has set up.
 *
 * An inherited sandbox, such as that of a container, has allowed this program to start. We assume
 * that it allows the recorder too. */
#ifndef WARPTRACE_CORE_BASE_CONFINEMENT_H
#define WARPTRACE_CORE_BASE_CONFINEMENT_H

#include <linux/filter.h>
#include <stdbool.h>

enum confinement {
    CONFINED_NOT,
    CONFINED_NO_IMPORT,  /* we start no process */
    CONFINED_NO_THREADS, /* we start no process and no thread */
    CONFINED_NO_CALLS    /* we make no system call that can be avoided */
};

/* Call it when the library loads. */
void confinement_configure(void);

/* Returns the level that this seccomp filter would impose. NULL means the strict mode of
 * seccomp. */
enum confinement confinement_of_filter(const struct sock_fprog *filter);

/* The level never falls, and a forked child keeps it. */
void confinement_raise(enum confinement level);
enum confinement confinement_level(void);

/* True if the program has confined itself. Also notices a sandbox that was set up without libc. */
bool confinement_is_own(void);

#endif
