/* Each thread has a timer on its own time in user mode. That runs out only while the thread
 * computes, so no system call is interrupted. The signal is one that is ignored by default, and the
 * handler starts the timer anew, so a program that takes the signal over gets it at most once.
 *
 * The handler only fills the thread's buffer. The thread records that at its next call. */
#include "libtrace/core/sampler.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtrace/core/interrupted.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/stacks.h"

#define SIGNAL SIGURG
#define PERIOD_NS (4 * NS_PER_MS)
#define THREAD_USER_CLOCK ((clockid_t)-3) /* Linux's CPUCLOCK_VIRT of the calling thread */
#define SAMPLES_MOST 32                   /* between two calls; then they are thinned out */

struct sample {
    struct host_sample_record record;
    int depth;
    void *addresses[STACK_MAX_DEPTH];
};

struct buffer {
    int timer;
    int64_t clock;          /* at the last signal */
    int64_t unclaimed_ns;   /* since the last sample */
    unsigned signals, step; /* every step-th signal makes a sample */
    struct sample samples[SAMPLES_MOST];
};

static _Thread_local struct {
    struct buffer *buffer;
    volatile uint8_t count;
    volatile bool is_on;
    bool has_tried;
} thread __attribute__((tls_model("initial-exec")));

static bool wanted, has_handler;
static pthread_key_t exit_key;

void sampler_configure(bool is_wanted)
{
    wanted = is_wanted;
}

static void start_timer(const struct buffer *buffer)
{
    syscall(SYS_timer_settime, buffer->timer, 0,
            &(struct itimerspec){.it_value.tv_nsec = PERIOD_NS}, NULL);
}

static void thin_out(struct buffer *buffer)
{
    for (size_t i = 0; i < SAMPLES_MOST / 2; i++) {
        int64_t first_ns = buffer->samples[2 * i].record.cpu_ns;
        buffer->samples[i] = buffer->samples[2 * i + 1];
        buffer->samples[i].record.cpu_ns += first_ns;
    }
    thread.count = SAMPLES_MOST / 2;
    buffer->step *= 2;
}

static void take_sample(struct buffer *buffer, const void *context)
{
    struct sample *sample = &buffer->samples[thread.count++];
    sample->record = (struct host_sample_record){now_ns(), buffer->unclaimed_ns, 0};
    sample->depth = interrupted_stack(context, sample->addresses);
    buffer->unclaimed_ns = buffer->signals = 0;
    if (thread.count == SAMPLES_MOST)
        thin_out(buffer);
}

static void on_signal(int number, siginfo_t *cause, void *context)
{
    (void)number;
    struct buffer *buffer = thread.buffer;
    if (!buffer || cause->si_code != SI_TIMER)
        return;
    int saved_errno = errno;
    int64_t clock = clock_ns(THREAD_USER_CLOCK);
    if (thread.is_on) {
        buffer->unclaimed_ns += clock - buffer->clock;
        if (++buffer->signals >= buffer->step)
            take_sample(buffer, context);
    }
    buffer->clock = clock;
    start_timer(buffer);
    errno = saved_errno;
}

static void stop(void *buffer)
{
    thread.buffer = NULL;
    thread.count = 0;
    atomic_signal_fence(memory_order_seq_cst);
    syscall(SYS_timer_delete, ((struct buffer *)buffer)->timer);
    free(buffer);
}

static void install_handler(void)
{
    struct sigaction action;
    if (sigaction(SIGNAL, NULL, &action) != 0 || action.sa_handler != SIG_DFL) {
        warptrace_note("sampler", "host code is not sampled, because the program uses SIGURG");
        return;
    }
    action = (struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    has_handler = interrupted_prepare() && pthread_key_create(&exit_key, stop) == 0 &&
                  sigaction(SIGNAL, &action, NULL) == 0;
}

/* A thread that blocks the signal may be waiting for it. */
static bool may_signal(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sigset_t blocked;
    struct sigaction action;
    pthread_once(&once, install_handler);
    return has_handler && pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
           !sigismember(&blocked, SIGNAL) && sigaction(SIGNAL, NULL, &action) == 0 &&
           action.sa_sigaction == on_signal;
}

static void start(void)
{
    struct buffer *buffer = wanted && may_signal() ? calloc(1, sizeof *buffer) : NULL;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGNAL};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (!buffer || syscall(SYS_timer_create, THREAD_USER_CLOCK, &event, &buffer->timer) != 0) {
        free(buffer);
        return;
    }
    stacks_unwind(buffer->samples[0].addresses); /* its first use on a thread allocates */
    buffer->step = 1;
    buffer->clock = clock_ns(THREAD_USER_CLOCK);
    pthread_setspecific(exit_key, buffer);
    thread.buffer = buffer;
    start_timer(buffer);
}

void warptrace_sampling_on(void)
{
    if (!thread.has_tried) {
        int saved_errno = errno;
        thread.has_tried = true;
        start();
        errno = saved_errno;
    }
    thread.is_on = true;
}

void warptrace_sampling_off(void)
{
    thread.is_on = false;
    if (!thread.count)
        return;
    atomic_signal_fence(memory_order_seq_cst);
    struct buffer *buffer = thread.buffer;
    for (struct sample *sample = buffer->samples; sample < buffer->samples + thread.count;
         sample++) {
        sample->record.stack = stacks_key(sample->addresses, sample->depth);
        EMIT(RECORD_HOST_SAMPLE, &sample->record);
    }
    buffer->unclaimed_ns = buffer->signals = thread.count = 0;
    buffer->step = 1;
}

void sampler_forget(void)
{
    if (thread.buffer)
        pthread_setspecific(exit_key, NULL);
    thread = (__typeof__(thread)){0};
}
