#include "libtrace/core/signals/crash_record.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/session/session.h"
#include "libtrace/core/signals/fatal.h"
#include "libtrace/core/spool/chunks.h"
#include "libtrace/core/spool/log_thread.h"
#include "libtrace/core/stacks/interrupted.h"
#include "libtrace/core/stacks/python.h"
#include "libtrace/core/stacks/stacks.h"

#define TIMEOUT_MS 1000            /* the limit for unwinding, and also for the write to the log */
#define UNWINDING_BYTES (48 << 10) /* the room that unwinding needs on a signal stack */

enum progress {
    NO_CRASH,
    STACK_TAKEN,
    STACK_LOGGED
};

/* The first thread that crashes stores its id in `thread`, and owns this struct from then on. Other
 * crashing threads only sleep. The owner fills `addresses`, sets STACK_TAKEN and wakes the log
 * thread. The log thread writes the record and sets STACK_LOGGED, for which the owner waits. */
static struct {
    _Atomic int progress;
    _Atomic pid_t thread; /* the crashing thread, or 0 */
    sigjmp_buf escape;
    int depth;
    void *addresses[JOINED_MAX_DEPTH];
} crash;

static void note_in_tail(struct ending_record ending)
{
    ending.thread = (uint32_t)thread_id();
    *chunks_ending() = ending;
    atomic_thread_fence(memory_order_release);
    chunks_ending()->time = now_ns();
}

/* Guesses whether the caller is inside the handler of a fatal signal. A signal is blocked while its
 * handler runs, unless the handler has SA_NODEFER. */
static bool may_be_in_crash_handler(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGABRT, SIGTERM, SIGINT,
                                SIGHUP,  SIGQUIT, SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2, SIGPIPE};
    sigset_t blocked;
    struct sigaction action;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (sigismember(&blocked, fatal[i]) ||
            (sigaction(fatal[i], NULL, &action) == 0 && action.sa_flags & SA_NODEFER))
            return true;
    return false;
}

void crash_record_at_exit(int status)
{
    if (!session_is_ours() || crash.thread || chunks_ending()->time)
        return;
    note_in_tail((struct ending_record){.status = status & 0xff});
    if (may_be_in_crash_handler())
        return;
    struct ending_record ending = *chunks_ending();
    ending.stack = warptrace_stack();
    EMIT(RECORD_ENDING, &ending);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    crash_record_at_exit(status);
}

void crash_record_watch_exit(void)
{
    on_exit(at_exit, NULL);
}

bool crash_record_at_immediate_exit(int status)
{
    bool is_orderly = status == 0 || !may_be_in_crash_handler();
    if (is_orderly)
        crash_record_at_exit(status);
    else
        crash_record_at_crash((struct ending_record){.status = status & 0xff}, NULL);
    return is_orderly;
}

void crash_record_wait_if_crashing(void)
{
    if (crash.thread && crash.thread != thread_id() && session_is_ours())
        for (int waited = 0; waited < 3 * TIMEOUT_MS; waited += 10)
            sleep_ns(10 * NS_PER_MS);
}

static void on_unwind_failure(int number)
{
    (void)number;
    if (crash.thread == thread_id())
        siglongjmp(crash.escape, 1);
    crash_record_wait_if_crashing();
}

static bool has_room_to_unwind(void)
{
    stack_t stack;
    return syscall(SYS_sigaltstack, NULL, &stack) != 0 || !(stack.ss_flags & SS_ONSTACK) ||
           (char *)__builtin_frame_address(0) - (char *)stack.ss_sp >= UNWINDING_BYTES;
}

/* A corrupt stack can make the unwinder crash or loop. A fault, or SIGBUS from a timer, then jumps
 * back here. */
static void take_stack(const void *context)
{
    static int timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGBUS};
    event._sigev_un._tid = thread_id();
    if (!has_room_to_unwind() || syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0)
        return;
    if (sigsetjmp(crash.escape, true) == 0) {
        void *addresses[STACK_MAX_DEPTH];
        fatal_divert(SIGSEGV, on_unwind_failure);
        fatal_divert(SIGBUS, on_unwind_failure);
        syscall(SYS_timer_settime, timer, 0,
                &(struct itimerspec){.it_value.tv_sec = TIMEOUT_MS / 1000}, NULL);
        int depth =
            context ? interrupted_stack_anyway(context, addresses) : stacks_unwind(addresses);
        for (crash.depth = 0; crash.depth < depth; crash.depth++)
            crash.addresses[crash.depth] = addresses[crash.depth];
        crash.depth += python_stack_interrupted(crash.addresses + depth);
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){0}, NULL);
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, NULL);
    }
    syscall(SYS_timer_delete, timer);
}

void crash_record_at_crash(struct ending_record ending, const void *context)
{
    pid_t no_thread = 0;
    if (!session_is_ours())
        return;
    if (!atomic_compare_exchange_strong(&crash.thread, &no_thread, thread_id())) {
        crash_record_wait_if_crashing();
        return;
    }
    /* This overwrites the record of an exit, if an exit handler has crashed. */
    note_in_tail(ending);
    if (!log_thread_is_running())
        return;
    crash.depth = context != NULL;
    crash.addresses[0] = context ? interrupted_place(context) : NULL;
    take_stack(context);
    crash.progress = STACK_TAKEN;
    chunks_wake();
    for (int waited = 0; crash.progress != STACK_LOGGED && waited < TIMEOUT_MS; waited++)
        sleep_ns(NS_PER_MS);
}

void crash_record_write(void (*flush)(void))
{
    if (crash.progress != STACK_TAKEN)
        return;
    struct ending_record ending = *chunks_ending();
    ending.stack = crash.depth ? stacks_key(crash.addresses, crash.depth) : 0;
    EMIT(RECORD_ENDING, &ending);
    flush();
    crash.progress = STACK_LOGGED;
}

void crash_record_reset_in_child(void)
{
    crash.progress = NO_CRASH;
    crash.thread = 0;
}
