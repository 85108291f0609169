/* Things that programs do to their process, which tracing must survive and not disturb. The first
 * argument picks one. They record through NVTX, which needs no GPU. */
#include <errno.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define THREADS 8
#define RANGES_PER_THREAD 40000

static const char *argument;

static void ranges(const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        nvtxRangePushA(name);
        nvtxRangePop();
    }
}

static void exits(void)
{
    errno = EDOM;
    ranges(argument, 3);
    REQUIRE(errno == EDOM);
    puts("to stdout");
    fputs("to stderr\n", stderr);
    exit(7);
}

static void dies(void)
{
    ranges("before", 5000);
    nvtxRangePushA("at the end");
    EXPECT("before|5000|5000;at the end|1|0",
           "SELECT name, count(*), count(end_ns) FROM nvtx_ranges GROUP BY 1 ORDER BY 1 DESC");
    EXPECT("0|0", "SELECT complete, dropped FROM processes");
    raise((int)strtol(argument, NULL, 10));
}

/* Runs until its input is closed. */
static void lingers(void)
{
    ranges("early", 10);
    puts("ready");
    fflush(stdout);
    REQUIRE(getchar() == EOF);
    ranges("late", 10);
}

static void *work(void *unused)
{
    ranges("work", RANGES_PER_THREAD);
    return unused;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&workers[i], NULL, work, NULL) == 0);
    EXPECT("%d|%d|0", "SELECT count(end_ns), count(DISTINCT thread), max(depth) FROM nvtx_ranges",
           THREADS * RANGES_PER_THREAD, THREADS);
    EXPECT("1", "SELECT complete FROM processes");
    puts("flushed by the last thread");
    pthread_exit(NULL);
}

static void forks(void)
{
    ranges("shared name", 1);
    pid_t child = fork();
    REQUIRE(chdir("/") == 0);
    ranges("shared name", child ? 1 : 5);
    if (child == 0)
        _exit(0);
    REQUIRE(wait(NULL) == child);
    EXPECT("%d|2;%d|5",
           "SELECT pid, count(*) FROM nvtx_ranges WHERE name = 'shared name' "
           "GROUP BY 1 ORDER BY 2",
           (int)getpid(), (int)child);
    EXPECT("2|1", "SELECT sum(complete), count(DISTINCT run) FROM processes");
}

static void leave_at_once(int number)
{
    _exit(number);
}

static void watches_children(void)
{
    signal(SIGCHLD, leave_at_once);
    ranges("first", 1);
    for (int fd = 3; fd < 256; fd++)
        close(fd);
    ranges("second", 20000);
    EXPECT("20001|1", "SELECT count(*), (SELECT complete FROM processes) FROM nvtx_ranges");
}

/* Closes descriptors that it does not know while the log is busy, and relies on their numbers. */
static void reuses_descriptors(void)
{
    int rounds = 20000;
    for (int round = 0; round < rounds; round++) {
        for (int fd = 3; fd < 8; fd++)
            close(fd);
        REQUIRE(open("empty", O_RDWR | O_CREAT, 0600) == 3);
        ranges("busy", 20);
        REQUIRE(lseek(3, 0, SEEK_END) == 0);
    }
    EXPECT("%d|1", "SELECT count(*), (SELECT complete FROM processes) FROM nvtx_ranges",
           20 * rounds);
}

/* Its stack is taken at the exit, on pages that the unwinder has not seen. */
static __attribute__((noinline)) void exit_far_down(void)
{
    volatile char frame[100000];
    frame[0] = 0;
    exit(frame[0]);
}

static void keeps_descriptors(void)
{
    int lowest = dup(STDERR_FILENO);
    OK(close(lowest));
    ranges("first", 1);
    REQUIRE(dup(STDERR_FILENO) == lowest);
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    FILE *in = fopen("/dev/zero", "r");
    FILE *out = fopen("results", "w");
    REQUIRE(in && out && fputs("whole", out) >= 0);
    EXPECT("1", "SELECT count(*) FROM endings WHERE function = 'exit_far_down'");
    exit_far_down();
}

static void leave(int number)
{
    exit(number); /* NOLINT(bugprone-signal-handler): unsafe, and common all the same */
}

static void exits_in_a_handler(void)
{
    signal(SIGALRM, leave);
    ualarm((useconds_t)strtol(argument, NULL, 10), 0);
    for (;;)
        ranges("until the alarm", 1);
}

static void reuses_stderr(void)
{
    close(STDERR_FILENO);
    REQUIRE(creat("results", 0600) == STDERR_FILENO);
    ranges("first", 1);
}

/* Keeps the number of finished ranges in a file, where it outlives a kill. */
static void keeps_count(void)
{
    int fd = open(argument, O_RDWR);
    volatile int *finished = mmap(NULL, sizeof *finished, PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(finished != MAP_FAILED);
    while (*finished < RANGES_PER_THREAD / 2) {
        ranges("counted", 1);
        ++*finished;
    }
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number)
{
    signals_seen += number == SIGUSR1 && write(STDOUT_FILENO, "caught\n", 7) == 7;
}

/* Says "caught" at each signal, and exits with their number once its input is closed. */
static void counts_signals(void)
{
    signal(SIGUSR1, count_signal);
    lingers();
    exit(signals_seen);
}

static void ticks(void)
{
    for (int i = 0; i < 200; i++) {
        nvtxMarkA("tick");
        usleep(5000);
    }
}

static void nests(void)
{
    for (int i = 0; i < 5; i++) {
        nvtxRangePushA("outer");
        ranges("before", 1);
        nvtxRangeId_t middle = nvtxRangeStartA("middle");
        nvtxRangePop();
        nvtxRangePushA("inner");
        nvtxRangeEnd(middle);
        nvtxRangePop();
    }
}

/* Makes marks with ever new names, and runs on until its input is closed. */
static void floods(void)
{
    for (long i = 1, count = strtol(argument, NULL, 10); i <= count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%ld", i);
        nvtxMarkA(name);
    }
    puts("ready");
    fflush(stdout);
    REQUIRE(getchar() == EOF);
}

/* Becomes itself again through each form of exec, after one that fails. */
static void execs(void)
{
    const char *self = "/proc/self/exe";
    int form = (int)strtol(argument, NULL, 10);
    char next[] = {(char)('1' + form), '\0'};
    char *const words[] = {"again", "execs", next, NULL};
    ranges("image", 1);
    REQUIRE(execlp("no-such-program", "none", NULL) == -1 && errno == ENOENT);
    ranges("image", 1);
    switch (form) {
    case 0:
        REQUIRE(execl(self, words[0], words[1], next, NULL) == 0);
        break;
    case 1:
        REQUIRE(execle(self, words[0], words[1], next, NULL, environ) == 0);
        break;
    case 2:
        REQUIRE(execv(self, words) == 0);
        break;
    case 3:
        REQUIRE(fexecve(open(self, O_RDONLY), words, environ) == 0);
        break;
    case 4:
        REQUIRE(setenv("PATH", "/absent:/proc/self", 1) == 0 && execvp("exe", words) == 0);
        break;
    default:
        EXPECT("6|6|1|1", "SELECT count(*), sum(complete), count(DISTINCT pid), "
                          "count(DISTINCT run) FROM processes");
        EXPECT("12", "SELECT count(*) FROM nvtx_ranges");
    }
}

static void handles_a_crash(void)
{
    static char room[1 << 16];
    struct sigaction action = {.sa_handler = leave_at_once, .sa_flags = SA_ONSTACK};
    if (strcmp(argument, "aside") == 0)
        REQUIRE(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL) == 0);
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    argument = "11";
    dies();
}

int main(int argc, char **argv)
{
    static const struct choice habits[] = {CHOICE(exits),
                                           CHOICE(dies),
                                           CHOICE(lingers),
                                           CHOICE(threads),
                                           CHOICE(forks),
                                           CHOICE(watches_children),
                                           CHOICE(reuses_descriptors),
                                           CHOICE(keeps_descriptors),
                                           CHOICE(exits_in_a_handler),
                                           CHOICE(reuses_stderr),
                                           CHOICE(counts_signals),
                                           CHOICE(keeps_count),
                                           CHOICE(ticks),
                                           CHOICE(nests),
                                           CHOICE(floods),
                                           CHOICE(execs),
                                           CHOICE(handles_a_crash),
                                           {0}};
    REQUIRE(argc >= 2);
    argument = argc > 2 ? argv[2] : "range";
    run_choice(habits, argv[1]);
    return 0;
}
