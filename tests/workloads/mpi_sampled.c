/* Host code between two MPI calls, which sampling must name and not disturb. The argument picks
 * one. */
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define APART __attribute__((noinline)) static

static volatile double sink;
static volatile sig_atomic_t signals_seen, is_over;

/* The sampler's clock counts the kernel's ticks in user mode. On a busy host a thread may miss more
 * than half of them, so a part that needs a number of samples times itself by that clock. */
#define THREAD_USER_CLOCK ((clockid_t)-3)
static clockid_t work_clock = CLOCK_THREAD_CPUTIME_ID;

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(work_clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void keep_at(double seconds, void (*work)(void))
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        work();
}

static void repeat_for(double seconds, void (*work)(void))
{
    MPI_Barrier(MPI_COMM_WORLD);
    keep_at(seconds, work);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* While another thread runs, which must end once `is_over`. */
static void repeat_beside(void *(*other)(void *), double seconds, void (*work)(void))
{
    pthread_t rival;
    REQUIRE(pthread_create(&rival, NULL, other, NULL) == 0);
    repeat_for(seconds, work);
    is_over = 1;
    pthread_join(rival, NULL);
}

APART void multiply(void)
{
    for (int i = 0; i < 100000; i++)
        sink = 0.5 * sink + 1;
}

/* An old return address into the loader would make the sampler leave out libc's callers. */
APART void wipe_the_stack(void)
{
    char below[1 << 14];
    explicit_bzero(below, sizeof below);
}

APART void format_numbers(void)
{
    char text[64];
    wipe_the_stack();
    for (int i = 0; i < 1000; i++)
        snprintf(text, sizeof text, "%.15g", sink + i / 3.0);
}

static void computes(void)
{
    work_clock = THREAD_USER_CLOCK;
    repeat_for(0.6, multiply);
    repeat_for(0.3, format_numbers);
    EXPECT("multiply|1;format_numbers|1",
           "SELECT function, count(*) <= 32 FROM host_samples GROUP BY 1 "
           "HAVING sum(cpu_ns) > 1e8 ORDER BY sum(cpu_ns) DESC");
}

/* Puts libc's frames at every place in a page. */
static void format_at_all_depths(void)
{
    static unsigned calls;
    volatile char padding[1 + 16 * (calls++ % 256)];
    padding[0] = 0;
    format_numbers();
    sink += padding[0];
}

static void calls_libc(void)
{
    work_clock = THREAD_USER_CLOCK;
    for (int i = 0; i < 10; i++)
        repeat_for(0.1, format_at_all_depths);
    EXPECT("1", "SELECT count(*) > 50 AND avg(function IS NULL) < 0.02 FROM host_samples");
}

static void call_the_system(void)
{
    static char room[1 << 18];
    FILE *zeros = fopen("/dev/zero", "re");
    REQUIRE(zeros && read(fileno(zeros), room, sizeof room) == sizeof room);
    fclose(zeros);
    REQUIRE(nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL) == 0);
    REQUIRE(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000}, NULL) == 0);
    for (int i = 0; i < 10000; i++)
        sink = 0.5 * sink + 1;
}

static void sleeps(void)
{
    repeat_for(1, call_the_system);
    EXPECT("1", "SELECT count(*) > 0 FROM host_samples");
}

static void count_signal(int number)
{
    signals_seen += number > 0;
}

static void expect_samples(void)
{
    EXPECT("1", "SELECT count(*) > 0 FROM host_samples WHERE function = 'multiply'");
}

static void catches_all(void)
{
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, count_signal);
    repeat_for(0.2, multiply);
    REQUIRE(signals_seen == 0);
    expect_samples();
}

static void blocks_all(void)
{
    const struct timespec moment = {.tv_nsec = 1000000};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    keep_at(0.1, multiply);
    REQUIRE(ppoll(NULL, 0, &moment, &before) == 0);
    repeat_for(0.1, multiply);
    REQUIRE(sigtimedwait(&all, NULL, &moment) == -1);
    expect_samples();
}

static void *keep_changing(void *unused)
{
    while (!is_over)
        REQUIRE(setgid(getgid()) == 0); /* which signals all threads, and waits for them */
    return unused;
}

static void changes_its_group(void)
{
    repeat_beside(keep_changing, 0.4, multiply);
    expect_samples();
}

static stack_t guarded_stack(size_t bytes)
{
    const size_t guard = 1 << 16;
    char *room = mmap(NULL, 3 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(room != MAP_FAILED && mprotect(room + guard, bytes, PROT_READ | PROT_WRITE) == 0);
    return (stack_t){.ss_sp = room + guard, .ss_size = bytes};
}

static void compute_a_while(void)
{
    keep_at(0.1, multiply);
}

static void has_coroutines(void)
{
    static ucontext_t home, away;
    repeat_for(0.001, multiply); /* binding a symbol takes much stack */
    getcontext(&away);
    away.uc_stack = guarded_stack(1024);
    away.uc_link = &home;
    makecontext(&away, compute_a_while, 0);
    swapcontext(&home, &away);
    MPI_Barrier(MPI_COMM_WORLD);
    expect_samples();
}

static void compute_in_handler(int number)
{
    signals_seen += number > 0;
    compute_a_while();
}

static void has_signal_stacks(void)
{
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = compute_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    for (size_t bytes = 8192; bytes <= 65536; bytes *= 2) {
        stack_t own = guarded_stack(bytes);
        stack_t before;
        repeat_for(0.001, multiply);
        if (sigaltstack(&own, &before) != 0) /* too small for this processor */
            continue;
        REQUIRE(before.ss_flags == SS_DISABLE && raise(SIGUSR1) == 0);
        MPI_Barrier(MPI_COMM_WORLD);
        REQUIRE(sigaltstack(&before, NULL) == 0);
    }
    REQUIRE(signals_seen >= 3);
    expect_samples();
}

static int next_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    return !module && !size && unused;
}

static void use_the_loader(void)
{
    void *library = dlopen("libanl.so.1", RTLD_NOW);
    for (int i = 0; i < 100; i++)
        dl_iterate_phdr(next_module, NULL);
    REQUIRE(library && dlclose(library) == 0);
}

static void *keep_loading(void *unused)
{
    while (!is_over)
        use_the_loader();
    return unused;
}

static void loads(void)
{
    repeat_beside(keep_loading, 1, use_the_loader);
    EXPECT("1", "SELECT count(*) > 0 FROM host_samples");
}

int main(int argc, char **argv)
{
    static const struct choice parts[] = {CHOICE(computes),       CHOICE(calls_libc),
                                          CHOICE(sleeps),         CHOICE(catches_all),
                                          CHOICE(blocks_all),     CHOICE(changes_its_group),
                                          CHOICE(has_coroutines), CHOICE(has_signal_stacks),
                                          CHOICE(loads),          {0}};
    MPI_Init(&argc, &argv);
    run_choice(parts, argv[1]);
    return MPI_Finalize();
}
