/* A library that stands in for functions of libc and takes a lock in them, as UCX and I/O profilers
 * do. A thread of its own holds the lock for mmap when the program exits. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/expect.h"

static pthread_rwlock_t files = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t mappings = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;

int unlink(const char *path)
{
    if (pthread_rwlock_rdlock(&files) != 0)
        abort();
    int result = (int)syscall(SYS_unlinkat, AT_FDCWD, path, 0);
    pthread_rwlock_unlock(&files);
    return result;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (pthread_mutex_trylock(&mappings) != 0)
        abort();
    long result = syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    pthread_mutex_unlock(&mappings);
    return (void *)result;
}

static void *hold(void *unused)
{
    pthread_mutex_lock(&mappings);
    sem_post(&is_held);
    pause();
    return unused;
}

__attribute__((destructor)) static void unload(void)
{
    pthread_t thread;
    OK(sem_init(&is_held, 0, 0));
    OK(pthread_create(&thread, NULL, hold, NULL));
    OK(sem_wait(&is_held));
}
