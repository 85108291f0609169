/* Keeps our code from meeting the program's signal handlers, and from raising signals. */
#ifndef WARPTRACE_CORE_BASE_SIGNAL_MASKS_H
#define WARPTRACE_CORE_BASE_SIGNAL_MASKS_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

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

/* These go past the program's handlers, our stand-ins and any sanitizer's. */
#define KERNEL_MASK_BYTES 8

static inline void signals_reset(int number)
{
    static const uint64_t by_default[4]; /* the kernel's struct sigaction */
    syscall(SYS_rt_sigaction, number, by_default, NULL, KERNEL_MASK_BYTES);
}

/* For a child that is about to exec. No handler of the program may run in it. */
static inline void signals_reset_all(void)
{
    for (int number = 1; number < NSIG; number++)
        signals_reset(number);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){0}, NULL, KERNEL_MASK_BYTES);
}

/* Also those that libc keeps for itself. */
static inline void signals_block_for_good(void)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, NULL, KERNEL_MASK_BYTES);
}

/* For work that passes cancellation points, inside a call of the program's that has none. Returns
 * the state to restore. */
static inline int hold_off_cancellation(void)
{
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

/* False if reading there would raise a signal. The kernel reads a signal set before it finds that
 * the request makes no sense. Changes errno. */
static inline bool signals_can_read(const void *address)
{
    const uintptr_t word = (uintptr_t)address / KERNEL_MASK_BYTES * KERNEL_MASK_BYTES;
    return word && syscall(SYS_rt_sigprocmask, -1, word, NULL, KERNEL_MASK_BYTES) != 0 &&
           errno == EINVAL;
}

/* False if growing a file to this size would raise SIGXFSZ. */
static inline bool signals_allow_file_size(size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

#endif
