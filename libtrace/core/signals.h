/* Keeps our code from meeting the program's signal handlers, and from raising signals. */
#ifndef WARPTRACE_CORE_SIGNALS_H
#define WARPTRACE_CORE_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>

/* Returns the mask to restore. */
static inline sigset_t signals_block_all(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

static inline void signals_restore(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

/* False if growing a file to this size would raise SIGXFSZ. */
static inline bool signals_allow_file_size(size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

#endif
