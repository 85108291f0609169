/* A program with one thread may fork at any moment, and its child may use the heap. The allocator
 * here has a lock and no fork handler. As under AddressSanitizer, each new thread takes that lock
 * before its own code runs. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define START_US 50000
#define RANGES 20000 /* several chunks */

void *__libc_malloc(size_t size);

static pthread_mutex_t heap = PTHREAD_MUTEX_INITIALIZER;
static atomic_int created, started, foreign_allocations;
static struct start {
    void *(*run)(void *);
    void *argument;
} starts[16];

void *malloc(size_t size)
{
    foreign_allocations += gettid() != getpid();
    return __libc_malloc(size);
}

static void *start_slowly(void *argument)
{
    const struct start *start = argument;
    pthread_mutex_lock(&heap);
    started++;
    usleep(START_US);
    pthread_mutex_unlock(&heap);
    return start->run(start->argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    struct start *start = &starts[created++];
    *start = (struct start){run, argument};
    return next(thread, attributes, start_slowly, start);
}

int main(void)
{
    int status = 0;
    nvtxMarkA("first");
    while (started < created)
        usleep(100);
    if (fork() == 0)
        _exit(pthread_mutex_trylock(&heap));
    REQUIRE(wait(&status) > 0 && status == 0);
    for (int i = 0; i < RANGES; i++) {
        nvtxRangePushA("step");
        nvtxRangePop();
    }
    usleep(START_US);
    REQUIRE(foreign_allocations == 0);
    EXPECT("%d", "SELECT count(*) FROM nvtx_ranges WHERE name = 'step'", RANGES);
    return 0;
}
