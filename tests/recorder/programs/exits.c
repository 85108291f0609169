/* Ways to exit with status 5 while threads, timers and descriptors are still about. The first
 * argument picks one, and the second the function that exits. */
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define RANGES 1000
#define GRACE_US 300000 /* far longer than an exit takes, and shorter than the test's import */

static void leave_mark(int number)
{
    (void)number;
    close(creat("late", 0600));
}

static void *run_late(void *unused)
{
    usleep(GRACE_US);
    leave_mark(0);
    return unused;
}

static void with_a_thread(void)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run_late, NULL));
}

static void with_a_timer(void)
{
    signal(SIGALRM, leave_mark);
    ualarm(GRACE_US, 0);
}

static void with_a_fatal_timer(void)
{
    ualarm(GRACE_US, 0);
}

static void with_a_lock(void)
{
    OK(flock(creat("lock", 0600), LOCK_EX));
}

static void with_a_pending_signal(void)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    OK(sigprocmask(SIG_BLOCK, &term, NULL));
    OK(kill(getpid(), SIGTERM));
    signal(SIGCHLD, SIG_IGN);
}

static void without_descriptors(void)
{
    while (dup(STDERR_FILENO) >= 0)
        continue;
}

static void without_environment(void)
{
    OK(clearenv());
}

/* As a crash handler of Rust's does. */
static void abort_now(int number)
{
    (void)number;
    abort();
}

static void on_a_small_signal_stack(void)
{
    const size_t guard = 65536;
    char *room = mmap(NULL, 2 * guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(mprotect(room, guard, PROT_NONE));
    OK(sigaltstack(&(stack_t){.ss_sp = room + guard, .ss_size = 8192}, NULL));
    OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = abort_now, .sa_flags = SA_ONSTACK},
                 NULL));
    nvtxMarkA("last");
    raise(SIGUSR1);
}

int main(int argc, char **argv)
{
    static const struct choice ways[] = {CHOICE(with_a_thread),
                                         CHOICE(with_a_timer),
                                         CHOICE(with_a_fatal_timer),
                                         CHOICE(with_a_lock),
                                         CHOICE(with_a_pending_signal),
                                         CHOICE(without_descriptors),
                                         CHOICE(without_environment),
                                         CHOICE(on_a_small_signal_stack),
                                         {0}};
    REQUIRE(argc == 3);
    for (int i = 0; i < RANGES && strcmp(argv[2], "unrecorded") != 0; i++) {
        nvtxRangePushA("step");
        nvtxRangePop();
    }
    run_choice(ways, argv[1]);
    if (strcmp(argv[2], "_exit") == 0)
        _exit(5);
    if (strcmp(argv[2], "quick_exit") == 0)
        quick_exit(5);
    return 5;
}
