/* Things that a program may do at the very moment when the recorder is at work. The argument picks
 * one. It stands in for two functions of libc, to draw that moment out. */
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <search.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

#define LINGER_US 200000
#define PATIENCE_S 20

typedef int visitor(struct dl_phdr_info *module, size_t size, void *data);

static _Thread_local volatile bool lingers;
static sem_t is_locked;
static void (*in_child)(void);

static void linger(void)
{
    lingers = false;
    sem_post(&is_locked);
    usleep(LINGER_US);
}

static int linger_in_loader(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)module, (void)size, (void)data;
    linger();
    return 1;
}

int dl_iterate_phdr(visitor *visit, void *data)
{
    static __typeof__(dl_iterate_phdr) *next;
    if (!next)
        next = (__typeof__(next))dlsym(RTLD_NEXT, __func__);
    if (lingers)
        next(linger_in_loader, NULL);
    return next(visit, data);
}

void *tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
    if (lingers)
        linger();
    return ((__typeof__(tsearch) *)dlsym(RTLD_NEXT, __func__))(key, root, compare);
}

static void *fork_when_locked(void *unused)
{
    int status;
    while (sem_wait(&is_locked) != 0)
        continue;
    if (fork() == 0) {
        alarm(PATIENCE_S);
        in_child();
        _exit(0);
    }
    REQUIRE(wait(&status) > 0 && status == 0);
    return unused;
}

static void load(void)
{
    REQUIRE(dlopen("libresolv.so.2", RTLD_NOW));
}

static void create_domain(void)
{
    nvtxDomainCreateA("domain");
}

static void call(void)
{
    OK(MPI_Barrier(MPI_COMM_WORLD));
}

static void compute(void)
{
    while (lingers)
        continue;
}

static void fork_during(void (*ours)(void), void (*theirs)(void))
{
    pthread_t forker;
    int level;
    OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level));
    in_child = theirs;
    OK(sem_init(&is_locked, 0, 0));
    OK(pthread_create(&forker, NULL, fork_when_locked, NULL));
    lingers = true;
    ours();
    OK(pthread_join(forker, NULL));
    OK(MPI_Finalize());
    EXPECT("1", "SELECT complete FROM processes");
}

static void forks_during_a_call(void)
{
    fork_during(call, load);
}

static void forks_during_a_sample(void)
{
    fork_during(compute, load);
}

static void forks_during_a_naming(void)
{
    create_domain();
    fork_during(create_domain, create_domain);
}

static void *work_though_cancelled(void *has_worked)
{
    pthread_cancel(pthread_self());
    nvtxMarkA("work");
    *(bool *)has_worked = true;
    pthread_testcancel();
    return NULL;
}

static void cancels_the_first_record(void)
{
    pthread_t worker;
    bool has_worked = false;
    void *result;
    alarm(PATIENCE_S);
    OK(pthread_create(&worker, NULL, work_though_cancelled, &has_worked));
    OK(pthread_join(worker, &result));
    nvtxMarkA("work");
    REQUIRE(has_worked && result == PTHREAD_CANCELED);
    EXPECT("2|1", "SELECT count(*), (SELECT complete FROM processes) FROM nvtx_event");
}

static void cancels_the_exit(void)
{
    nvtxMarkA("work");
    EXPECT("1", "SELECT complete FROM processes");
    pthread_cancel(pthread_self());
    _exit(3);
}

int main(int argc, char **argv)
{
    static const struct choice habits[] = {
        CHOICE(forks_during_a_call),   CHOICE(forks_during_a_sample),
        CHOICE(forks_during_a_naming), CHOICE(cancels_the_first_record),
        CHOICE(cancels_the_exit),      {0}};
    REQUIRE(argc == 2);
    run_choice(habits, argv[1]);
    return 0;
}
