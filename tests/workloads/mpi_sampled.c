/* Host code between two MPI calls, which sampling must name and not disturb. The argument picks
 * one. */
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define APART __attribute__((noinline)) static

static volatile double sink;
static volatile sig_atomic_t signals_seen, is_over;

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void repeat_for(double seconds, void (*work)(void))
{
    MPI_Barrier(MPI_COMM_WORLD);
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        work();
    MPI_Barrier(MPI_COMM_WORLD);
}

APART void multiply(void)
{
    for (int i = 0; i < 100000; i++)
        sink = 0.5 * sink + 1;
}

APART void format_numbers(void)
{
    char text[64];
    for (int i = 0; i < 1000; i++)
        snprintf(text, sizeof text, "%.15g", sink + i / 3.0);
}

static void computes(void)
{
    repeat_for(0.6, multiply);
    repeat_for(0.3, format_numbers);
    EXPECT("multiply|1;format_numbers|1",
           "SELECT function, count(*) <= 32 FROM host_samples GROUP BY 1 "
           "HAVING sum(cpu_ns) > 1e8 ORDER BY sum(cpu_ns) DESC");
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
    signals_seen += number == SIGURG;
}

static void takes_the_signal(void)
{
    signal(SIGURG, count_signal);
    repeat_for(0.2, multiply);
    REQUIRE(signals_seen <= 1);
    signal(SIGURG, SIG_DFL);
    EXPECT("1", "SELECT complete FROM processes");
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
    pthread_t rival;
    REQUIRE(pthread_create(&rival, NULL, keep_loading, NULL) == 0);
    repeat_for(1, use_the_loader);
    is_over = 1;
    pthread_join(rival, NULL);
    EXPECT("1", "SELECT count(*) > 0 FROM host_samples");
}

int main(int argc, char **argv)
{
    static const struct choice parts[] = {
        CHOICE(computes), CHOICE(sleeps), CHOICE(takes_the_signal), CHOICE(loads), {0}};
    MPI_Init(&argc, &argv);
    run_choice(parts, argv[1]);
    return MPI_Finalize();
}
