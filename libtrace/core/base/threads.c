#include "libtrace/core/base/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/core/base/confinement.h"
#include "libtrace/core/base/forks.h"
#include "libtrace/core/base/signal_masks.h"
#include "libtrace/core/recorder.h"
#include "libtrace/format/identity.h"

#define COUNTED_MAX 256

typedef void *thread_main(void *);

static void *start(void *run)
{
    forks_release_in_new_thread();
    return ((thread_main *)run)(NULL);
}

bool warptrace_spawn(pthread_t *thread, thread_main *run, const char *name)
{
    if (confinement_level() >= CONFINED_NO_THREADS)
        return false;
    sigset_t before = signals_block_all();
    forks_hold_for_new_thread();
    bool started = pthread_create(thread, NULL, start, (void *)run) == 0;
    signals_restore(&before);
    if (!started) {
        forks_release_in_new_thread();
        return false;
    }
    /* A launcher binds each rank to a core. Our thread must not take that core from the rank. */
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    pthread_setaffinity_np(*thread, sizeof all, &all);
    pthread_setname_np(*thread, name);
    return true;
}

size_t threads_list(uint32_t *ids, size_t capacity)
{
    _Alignas(struct dirent64) char buffer[512];
    const int directory =
        (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    size_t count = 0;
    long size = -1;
    while (directory >= 0 && (size = syscall(SYS_getdents64, directory, buffer, sizeof buffer)) > 0)
        for (long at = 0; at < size; at += ((struct dirent64 *)(buffer + at))->d_reclen) {
            const unsigned long id = strtoul(((struct dirent64 *)(buffer + at))->d_name, NULL, 10);
            if (id && count++ < capacity)
                ids[count - 1] = (uint32_t)id;
        }
    if (directory >= 0)
        syscall(SYS_close, directory);
    return size == 0 && count <= capacity ? count : 0;
}

bool threads_are_at_most(size_t count)
{
    static uint32_t ids[COUNTED_MAX]; /* the caller's stack may be small */
    const size_t listed = threads_list(ids, COUNTED_MAX);
    size_t living = 0;
    struct process_status status;
    for (size_t i = 0; i < listed && living <= count; i++)
        living += process_status_read(ids[i], &status) && !status.is_exiting;
    return living && living <= count;
}
