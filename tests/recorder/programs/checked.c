/* A correct program with threads and a child, for valgrind and the sanitizers. With an argument it
 * has a leak, a race and an uninitialised read, which each tool must still report. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define THREADS 3
#define RANGES 3000 /* more than a chunk */

static int *volatile shared;

static void *work(void *unused)
{
    for (int i = 0; i < RANGES; i++) {
        nvtxRangePushA("step");
        nvtxRangePop();
    }
    if (shared && ++*shared == 12345)
        puts("by chance");
    return unused;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, work, NULL));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
}

int main(int argc, char **argv)
{
    (void)argv;
    int status = 0;
    work(NULL);
    if (fork() == 0) {
        run_threads();
        _exit(0);
    }
    REQUIRE(wait(&status) > 0 && status == 0);
    shared = argc > 1 ? malloc(sizeof *shared) : NULL;
    run_threads();
    shared = NULL;
    EXPECT("%d|2", "SELECT count(end_ns), count(DISTINCT pid) FROM nvtx_ranges",
           (1 + 2 * THREADS) * RANGES);
    EXPECT("2|0", "SELECT sum(complete), sum(dropped) FROM processes");
    return 0;
}
