/* Intercepts the calls with which a program enters a sandbox, so that the recorder can prepare for
 * it first.
 *
 * These functions enter the kernel directly. An allocator may call one of them while it starts.
 * Looking up libc's function would then call that allocator again. */
#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "libtrace/core/base/confinement.h"
#include "libtrace/core/base/system_calls.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/session/sandbox.h"
#include "libtrace/preload/hooks.h"

#if defined __x86_64__ || defined __aarch64__ || defined __powerpc64__

#define ARGUMENTS 6
#define ERRNO_MAX 4095

/* Returns a negative errno on failure. */
static long enter_kernel(long number, const long a[ARGUMENTS])
{
#if defined __x86_64__
    register long r10 __asm__("r10") = a[3];
    register long r8 __asm__("r8") = a[4];
    register long r9 __asm__("r9") = a[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined __aarch64__
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a[0];
    register long x1 __asm__("x1") = a[1];
    register long x2 __asm__("x2") = a[2];
    register long x3 __asm__("x3") = a[3];
    register long x4 __asm__("x4") = a[4];
    register long x5 __asm__("x5") = a[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
    register long r0 __asm__("r0") = number;
    register long r3 __asm__("r3") = a[0];
    register long r4 __asm__("r4") = a[1];
    register long r5 __asm__("r5") = a[2];
    register long r6 __asm__("r6") = a[3];
    register long r7 __asm__("r7") = a[4];
    register long r8 __asm__("r8") = a[5];
    __asm__ volatile("sc\n bns+ 1f\n neg 3, 3\n1:"
                     : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5), "+r"(r6), "+r"(r7), "+r"(r8)
                     :
                     : "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
    return r3;
#endif
}

static enum confinement confinement_after(long number, const long a[ARGUMENTS])
{
    const bool by_prctl = number == SYS_prctl && (int)a[0] == PR_SET_SECCOMP;
    if (!by_prctl && number != SYS_seccomp)
        return number == SYS_landlock_restrict_self ? CONFINED_NO_IMPORT : CONFINED_NOT;
    const unsigned mode = (unsigned)a[by_prctl];
    if (mode == (by_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER) && a[2])
        return confinement_of_filter((const struct sock_fprog *)a[2]);
    /* libseccomp tests the kernel's features with calls whose flags make them fail. Those calls
     * confine nothing. */
    const bool is_strict =
        by_prctl ? mode == SECCOMP_MODE_STRICT : mode == SECCOMP_SET_MODE_STRICT && !(unsigned)a[1];
    return is_strict ? confinement_of_filter(NULL) : CONFINED_NOT;
}

static long call(long number, const long a[ARGUMENTS])
{
    const int saved_errno = errno;
    const enum confinement level = confinement_after(number, a);
    if (level > CONFINED_NOT && sandbox_prepare(level) && level == CONFINED_NO_CALLS)
        hooks_remove();
    long result = enter_kernel(number, a);
    /* Only a process with a single thread may enter a user or mount namespace. */
    if (result == -EINVAL && (number == SYS_unshare || number == SYS_setns) &&
        sandbox_stop_threads()) {
        result = enter_kernel(number, a);
        sandbox_restart_threads();
    }
    const bool has_failed = result < 0 && result >= -ERRNO_MAX;
    errno = has_failed ? (int)-result : saved_errno;
    return has_failed ? -1 : result;
}

EXPORTED long syscall(long number, ...)
{
    long arguments[ARGUMENTS];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    return call(number, arguments);
}

EXPORTED int prctl(int option, ...)
{
    long arguments[ARGUMENTS] = {option};
    va_list rest;
    va_start(rest, option);
    for (int i = 1; i < ARGUMENTS - 1; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    return (int)call(SYS_prctl, arguments);
}

EXPORTED int unshare(int flags)
{
    return (int)call(SYS_unshare, (long[ARGUMENTS]){flags});
}

EXPORTED int setns(int fd, int type)
{
    return (int)call(SYS_setns, (long[ARGUMENTS]){fd, type});
}

#endif
