#include "libtrace/core/signals/thread_states.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/format/identity.h"

#define THREADS_MAX 2048
#define PERIOD_NS (150 * NS_PER_MS) /* every second pulse */
#define REPEAT_NS (10 * NS_PER_S)   /* a size cap may delete the last record */
#define RUNNING_SHARE 20            /* a thread runs if it has used 1/20 of the period */
#define NAME_SIZE 32

struct thread_list {
    size_t count;
    uint32_t ids[THREADS_MAX]; /* in the order of their creation */
};

struct census {
    int64_t time;
    struct thread_list threads;
    int64_t cpu_ns[THREADS_MAX];
    struct thread_state_entry entries[THREADS_MAX];
};

static atomic_bool is_watching;
static struct thread_list before_library; /* for the thread that starts the library */
static struct {
    atomic_size_t count;
    uint32_t ids[THREADS_MAX];
} library;

/* False if /proc is missing, or if there are more than THREADS_MAX threads. */
static bool list_threads(struct thread_list *list)
{
    _Alignas(struct dirent64) char buffer[2048];
    const int directory =
        (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    size_t count = 0;
    long size = -1;
    while (directory >= 0 && (size = syscall(SYS_getdents64, directory, buffer, sizeof buffer)) > 0)
        for (long at = 0; at < size; at += ((struct dirent64 *)(buffer + at))->d_reclen) {
            const unsigned long id = strtoul(((struct dirent64 *)(buffer + at))->d_name, NULL, 10);
            if (id && count++ < THREADS_MAX)
                list->ids[count - 1] = (uint32_t)id;
        }
    if (directory >= 0)
        syscall(SYS_close, directory);
    list->count = size == 0 && count <= THREADS_MAX ? count : 0;
    return list->count;
}

/* Returns `count` if the id is not there. Lists seldom change, so the search starts at `guess`. */
static size_t index_of(uint32_t id, const uint32_t *ids, size_t count, size_t guess)
{
    for (size_t i = 0; i < count; i++)
        if (ids[(guess + i) % count] == id)
            return (guess + i) % count;
    return count;
}

void warptrace_library_starts(void)
{
    int saved_errno = errno;
    list_threads(&before_library);
    errno = saved_errno;
}

void warptrace_library_has_started(void)
{
    static struct thread_list after;
    int saved_errno = errno;
    const size_t known = before_library.count;
    if (known && list_threads(&after))
        for (size_t i = 0; i < after.count && library.count < THREADS_MAX; i++)
            if (index_of(after.ids[i], before_library.ids, known, i) == known) {
                library.ids[library.count] = after.ids[i];
                library.count++;
            }
    errno = saved_errno;
}

void warptrace_watch_threads(void)
{
    is_watching = true;
}

static void read_thread_file(uint32_t id, const char *file, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%u/%s", id, file);
    read_small_file(path, text, size);
}

/* A thread inherits the program's name, unless a library renames it. */
static bool is_helper(uint32_t id)
{
    static const char *const prefixes[] = {"warptrace-", "cuda",        "NCCL",    "pt_nccl",
                                           "pt_gloo",    "pt_tcpstore", "jemalloc"};
    const size_t count = library.count;
    char name[NAME_SIZE];
    char program[NAME_SIZE];
    if (index_of(id, library.ids, count, 0) < count)
        return true;
    read_thread_file(id, "comm", name, sizeof name);
    read_thread_file((uint32_t)getpid(), "comm", program, sizeof program);
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return strcmp(name, program) != 0;
    return false;
}

/* The file has "running", or the number of a system call and its arguments. */
static enum thread_status state_by_system_call(uint32_t id)
{
    char text[256];
    char *rest;
    unsigned long arguments[4];
    read_thread_file(id, "syscall", text, sizeof text);
    const long number = strtol(text, &rest, 10);
    if (rest == text)
        return *text ? THREAD_RUNS : THREAD_WAITS_FOR_EVENT;
    for (size_t i = 0; i < 4; i++)
        arguments[i] = strtoul(rest, &rest, 16);
    const int command = (int)arguments[1] & FUTEX_CMD_MASK;
    const bool has_timeout = arguments[3];
    if (number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
        !has_timeout)
        return THREAD_WAITS_FOR_THREAD;
    return number == SYS_nanosleep || number == SYS_clock_nanosleep ? THREAD_SLEEPS
                                                                    : THREAD_WAITS_FOR_EVENT;
}

/* Returns -1 if the thread has ended. Linux makes the id of a thread's CPU clock in this way. */
static int64_t cpu_ns_of(uint32_t id)
{
    struct timespec time;
    return clock_gettime((clockid_t)(~id << 3 | 6), &time) == 0
               ? time.tv_sec * NS_PER_S + time.tv_nsec
               : -1;
}

/* A thread's CPU time is cheaper to read than its files, and mostly settles the state. */
static enum thread_status state_of(const struct census *now, size_t index,
                                   const struct census *last)
{
    const uint32_t id = now->threads.ids[index];
    const size_t old = index_of(id, last->threads.ids, last->threads.count, index);
    if (now->cpu_ns[index] < 0)
        return THREAD_ENDED;
    if (old == last->threads.count)
        return is_helper(id) ? THREAD_HELPS_LIBRARY : state_by_system_call(id);
    const enum thread_status state = last->entries[old].state;
    const int64_t used_ns = now->cpu_ns[index] - last->cpu_ns[old];
    if (state == THREAD_HELPS_LIBRARY || (used_ns == 0 && state != THREAD_RUNS))
        return state;
    if (used_ns > (now->time - last->time) / RUNNING_SHARE)
        return THREAD_RUNS;
    return is_helper(id) ? THREAD_HELPS_LIBRARY : state_by_system_call(id);
}

void thread_states_write(void)
{
    static struct census censuses[2];
    static unsigned taken;
    static int64_t written;
    struct census *now = &censuses[taken % 2];
    const struct census *last = &censuses[(taken + 1) % 2];
    if (!is_watching || now_ns() - last->time < PERIOD_NS || !list_threads(&now->threads))
        return;
    now->time = now_ns();
    for (size_t i = 0; i < now->threads.count; i++) {
        now->cpu_ns[i] = cpu_ns_of(now->threads.ids[i]);
        now->entries[i] = (struct thread_state_entry){now->threads.ids[i], state_of(now, i, last)};
    }
    taken++;
    const size_t size = now->threads.count * sizeof *now->entries;
    if (now->threads.count == last->threads.count && now->time - written < REPEAT_NS &&
        memcmp(now->entries, last->entries, size) == 0)
        return;
    const struct thread_states_record record = {now->time};
    written = warptrace_emit(RECORD_THREAD_STATES, &record, sizeof record, now->entries, size)
                  ? now->time
                  : now->time - REPEAT_NS;
}

void thread_states_reset_in_child(void)
{
    is_watching = false;
}
