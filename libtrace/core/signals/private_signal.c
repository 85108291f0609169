/* glibc keeps this signal to tell threads of a setuid, and takes it out of every set and call of
 * the program's. Its handler ignores a timer, so no harm is done if that handler ever comes back.
 */
#include "libtrace/core/signals/private_signal.h"

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

struct kernel_action { /* as on x86-64, Arm and POWER */
    void (*handler)(int number, siginfo_t *cause, void *context);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_action of_libc;
static void (*ours)(const void *context);

static void on_signal(int number, siginfo_t *cause, void *context)
{
    if (cause->si_code == SI_TIMER)
        ours(context);
    else
        of_libc.handler(number, cause, context);
}

bool private_signal_catch(void (*on_timer)(const void *context))
{
    sigset_t all;
    sigfillset(&all);
    if (sigismember(&all, PRIVATE_SIGNAL) == 1 ||
        syscall(SYS_rt_sigaction, PRIVATE_SIGNAL, NULL, &of_libc, sizeof of_libc.mask) != 0 ||
        !(of_libc.flags & SA_SIGINFO))
        return false;
    struct kernel_action action = {on_signal, of_libc.flags | SA_ONSTACK, of_libc.restorer,
                                   UINT64_MAX};
    ours = on_timer;
    return syscall(SYS_rt_sigaction, PRIVATE_SIGNAL, &action, NULL, sizeof action.mask) == 0;
}
