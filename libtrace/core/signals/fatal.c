#include "libtrace/core/signals/fatal.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/session/session.h"
#include "libtrace/core/signals/crash_record.h"
#include "libtrace/format/libraries.h"
#include "libtrace/format/signal_names.h"

typedef sighandler_t handler_setter(int number, sighandler_t handler);

static struct {
    int (*sigaction)(int number, const struct sigaction *wanted, struct sigaction *before);
    handler_setter *signal, *strict_signal;
} next;

static atomic_bool is_watching, has_small_stack;
static struct sigaction defaults[NSIG]; /* with the flags and the mask that the program has set */

/* Another library's constructor may get here before ours. */
__attribute__((constructor)) static void find_next(void)
{
    const struct symbol symbols[] = {{"sigaction", &next.sigaction},
                                     {"signal", &next.signal},
                                     {"__sysv_signal", &next.strict_signal}};
    if (!next.strict_signal)
        symbols_load(RTLD_NEXT, symbols, sizeof symbols / sizeof *symbols);
}

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}

static void on_signal(int number, siginfo_t *cause, void *context);

static bool is_ours(sighandler_t handler)
{
    return handler == (struct sigaction){.sa_sigaction = on_signal}.sa_handler;
}

static struct ending_record ending_of(int number, const siginfo_t *cause)
{
    struct ending_record ending = ending_by(number);
    if (cause->si_code == SI_USER || cause->si_code == SI_TKILL || cause->si_code == SI_QUEUE)
        ending.sender = cause->si_pid ? cause->si_pid : -1;
    else
        ending.sender = 0;
    ending.is_fault = cause->si_code > 0 && cause->si_code != SI_KERNEL && is_fault(number);
    ending.address = ending.is_fault ? (uintptr_t)cause->si_addr : 0;
    return ending;
}

/* Records the crash, and sends the signal again with its original siginfo. That signal arrives
 * after this handler has returned, so a core dump shows the program's code and not ours.
 *
 * Code that bypasses our sigaction and signal can see this handler. It may reinstall the handler
 * without SA_SIGINFO, or call it from its own handler as the previous one. In both cases the
 * arguments are not valid. */
static void on_signal(int number, siginfo_t *cause, void *context)
{
    int saved_errno = errno;
    struct sigaction now;
    next.sigaction(number, NULL, &now);
    bool is_from_kernel = is_ours(now.sa_handler) && now.sa_flags & SA_SIGINFO;
    if (is_from_kernel) {
        crash_record_at_crash(ending_of(number, cause), context);
        sigdelset(&((ucontext_t *)context)->uc_sigmask, number);
    }
    if (is_ours(now.sa_handler) || now.sa_handler == SIG_DFL || is_fault(number)) {
        next.sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (!is_from_kernel ||
            syscall(SYS_rt_tgsigqueueinfo, getpid(), thread_id(), number, cause) != 0)
            raise(number);
    }
    errno = saved_errno;
}

/* Process 1 of a container ignores each signal that has no handler, so we install none there. */
static void replace_default_action(int number)
{
    struct sigaction now;
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | (number == SIGSEGV ? SA_ONSTACK : 0)};
    int saved_errno = errno;
    sigfillset(&ours.sa_mask);
    if (is_watching && signal_name(number) && number != SIGKILL && getpid() != 1 &&
        session_is_ours() && next.sigaction(number, NULL, &now) == 0 && now.sa_handler == SIG_DFL) {
        defaults[number] = now;
        if (next.sigaction(number, &ours, &now) == 0 && now.sa_handler != SIG_DFL)
            next.sigaction(number, &now, NULL); /* another thread was faster */
    }
    errno = saved_errno;
}

static void note_small_stack(void)
{
    warptrace_note(NOTE_CRASH_PLACE_MISSING, "signals",
                   "a signal that ends the process is not noted with its place, "
                   "because a thread's signal stack is under 16 KiB");
}

void fatal_watch(void)
{
    find_next();
    is_watching = !has_small_stack;
    if (!is_watching)
        note_small_stack();
    for (int number = 1; number < NSIG; number++)
        replace_default_action(number);
}

bool fatal_withdraw(void)
{
    if (!atomic_exchange(&is_watching, false))
        return false;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (next.sigaction(number, NULL, &now) == 0 && is_ours(now.sa_handler))
            next.sigaction(number, &defaults[number], NULL);
    }
    return true;
}

void fatal_note_small_stack(void)
{
    int saved_errno = errno;
    if (!atomic_exchange(&has_small_stack, true) && session_is_ours() && fatal_withdraw())
        note_small_stack();
    errno = saved_errno;
}

void fatal_divert(int number, void (*handler)(int number))
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    next.sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

EXPORTED int sigaction(int number, const struct sigaction *wanted, struct sigaction *before)
{
    find_next();
    bool wants_default = wanted && wanted->sa_handler == SIG_DFL;
    int result = next.sigaction(number, wanted, before);
    if (result == 0 && before && is_ours(before->sa_handler))
        *before = defaults[number];
    if (result == 0 && wants_default)
        replace_default_action(number);
    return result;
}

static sighandler_t set_handler(handler_setter *set, int number, sighandler_t wanted)
{
    sighandler_t before = set(number, wanted);
    if (before != SIG_ERR && wanted == SIG_DFL)
        replace_default_action(number);
    return is_ours(before) ? SIG_DFL : before;
}

EXPORTED sighandler_t signal(int number, sighandler_t wanted)
{
    find_next();
    return set_handler(next.signal, number, wanted);
}

/* In strict ISO C, a call of `signal` goes to this function. */
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t wanted)
{
    find_next();
    return set_handler(next.strict_signal, number, wanted);
}

EXPORTED sighandler_t sysv_signal(int number, sighandler_t wanted)
{
    return __sysv_signal(number, wanted);
}
