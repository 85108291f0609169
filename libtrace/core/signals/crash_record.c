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
#include "libtrace/core/stacks/stacks.h"

#define PATIENCE_MS 1000           /* for unwinding, and again for the log */
#define UNWINDING_BYTES (48 << 10) /* of a signal stack */

enum progress {
    UNSAID,
    SAID,
    RECORDED
};

static struct {
    _Atomic int progress;
    _Atomic pid_t dying; /* the thread, or 0 */
    sigjmp_buf escape;
    int depth;
    void *addresses[STACK_MAX_DEPTH];
} words;

static void note_in_tail(struct ending_record ending)
{
    ending.thread = (uint32_t)thread_id();
    *chunks_ending() = ending;
    atomic_thread_fence(memory_order_release);
    chunks_ending()->time = now_ns();
}

/* A signal is blocked while its handler runs, unless the handler has asked otherwise. */
static bool may_be_dying(void)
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

void last_words_at_exit(int status)
{
    if (!session_is_ours() || words.dying || chunks_ending()->time)
        return;
    note_in_tail((struct ending_record){.status = status & 0xff});
    if (may_be_dying())
        return;
    struct ending_record ending = *chunks_ending();
    ending.stack = warptrace_stack();
    EMIT(RECORD_ENDING, &ending);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    last_words_at_exit(status);
}

void last_words_watch_exit(void)
{
    on_exit(at_exit, NULL);
}

bool last_words_at_sudden_exit(int status)
{
    bool is_orderly = status == 0 || !may_be_dying();
    if (is_orderly)
        last_words_at_exit(status);
    else
        last_words_at_death((struct ending_record){.status = status & 0xff}, NULL);
    return is_orderly;
}

void last_words_await_death(void)
{
    if (words.dying && words.dying != thread_id() && session_is_ours())
        for (int waited = 0; waited < 3 * PATIENCE_MS; waited += 10)
            nap_ns(10 * NS_PER_MS);
}

static void on_mishap(int number)
{
    (void)number;
    if (words.dying == thread_id())
        siglongjmp(words.escape, 1);
    last_words_await_death();
}

static bool has_room_to_unwind(void)
{
    stack_t stack;
    return syscall(SYS_sigaltstack, NULL, &stack) != 0 || !(stack.ss_flags & SS_ONSTACK) ||
           (char *)__builtin_frame_address(0) - (char *)stack.ss_sp >= UNWINDING_BYTES;
}

/* A fault, or a timer that sends SIGBUS, gets us out of an unwinder that has gone astray. */
static void take_stack(const void *context)
{
    static int timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGBUS};
    event._sigev_un._tid = thread_id();
    if (!has_room_to_unwind() || syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0)
        return;
    if (sigsetjmp(words.escape, true) == 0) {
        void *addresses[STACK_MAX_DEPTH];
        fatal_divert(SIGSEGV, on_mishap);
        fatal_divert(SIGBUS, on_mishap);
        syscall(SYS_timer_settime, timer, 0,
                &(struct itimerspec){.it_value.tv_sec = PATIENCE_MS / 1000}, NULL);
        int depth =
            context ? interrupted_stack_anyway(context, addresses) : stacks_unwind(addresses);
        for (words.depth = 0; words.depth < depth; words.depth++)
            words.addresses[words.depth] = addresses[words.depth];
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){0}, NULL);
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, NULL);
    }
    syscall(SYS_timer_delete, timer);
}

void last_words_at_death(struct ending_record ending, const void *context)
{
    pid_t nobody = 0;
    if (!session_is_ours())
        return;
    if (!atomic_compare_exchange_strong(&words.dying, &nobody, thread_id())) {
        last_words_await_death();
        return;
    }
    note_in_tail(ending); /* over that of an exit, if one of its handlers has crashed */
    if (!mirror_has_threads())
        return;
    words.depth = context != NULL;
    words.addresses[0] = context ? interrupted_place(context) : NULL;
    take_stack(context);
    words.progress = SAID;
    chunks_wake();
    for (int waited = 0; words.progress != RECORDED && waited < PATIENCE_MS; waited++)
        nap_ns(NS_PER_MS);
}

void last_words_record(void (*flush)(void))
{
    if (words.progress != SAID)
        return;
    struct ending_record ending = *chunks_ending();
    ending.stack = words.depth ? stacks_key(words.addresses, words.depth) : 0;
    EMIT(RECORD_ENDING, &ending);
    flush();
    words.progress = RECORDED;
}

void last_words_forget(void)
{
    words.progress = UNSAID;
    words.dying = 0;
}
