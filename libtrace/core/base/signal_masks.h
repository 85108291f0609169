/* Helpers that keep the program's signal handlers from interrupting the recorder, and keep the
 * recorder from raising signals. */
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

/* The next functions call the kernel directly. They bypass our own sigaction, and that of any
 * sanitizer. */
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

/* Blocks all signals, including those that libc reserves for itself. */
static inline void signals_block_permanently(void)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, NULL, KERNEL_MASK_BYTES);
}

/* Our work may pass a cancellation point inside a call that the program expects to have none.
 * Returns the state to restore. */
static inline int disable_cancellation(void)
{
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

#define PAGE_BYTES_MIN 4096 /* what signals_can_read says holds for an aligned block this large */

/* False if reading this address would raise a signal. It passes the address as the signal set of an
 * invalid sigprocmask call: the kernel reads the set first, and then fails with EINVAL. Changes
 * errno. */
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
