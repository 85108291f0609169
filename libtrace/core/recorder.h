/* What the preload offers its probes.
 *
 * Every function may be called from any thread, keeps errno, and never fails: what cannot be
 * stored is counted as dropped. The first record of a process creates its spool, so a process
 * that emits nothing leaves no file. */
#ifndef WARPTRACE_CORE_RECORDER_H
#define WARPTRACE_CORE_RECORDER_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "libtrace/format/records.h"

#define EXPORTED __attribute__((visibility("default")))

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* Appends a record to the calling thread's chunk. Returns false if it was dropped. */
EXPORTED bool warptrace_emit(enum record_type type, const void *body, size_t body_size,
                             const void *tail, size_t tail_size);

#define EMIT(type, body) warptrace_emit(type, body, sizeof *(body), NULL, 0)

/* The key of a text, which is defined in the spool on first use. 0 for NULL. */
EXPORTED uint64_t warptrace_name(const char *text);

/* The key of the calling thread's stack, likewise. */
EXPORTED uint64_t warptrace_stack(void);

/* Counts records that a probe lost before they got here. */
EXPORTED void warptrace_dropped(uint64_t records);

/* Stores a remark that every report on this trace shows. */
EXPORTED void warptrace_note(const char *probe, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A note that also goes to stderr, for a probe that is about to switch itself off. */
EXPORTED void warptrace_trouble(const char *probe, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Names the one function that hands over a probe's last records. It also runs at _exit, which skips
 * the atexit handlers. */
EXPORTED void warptrace_before_close(void (*flush)(void));

/* True in the memory pass, whose times mean nothing. */
EXPORTED bool warptrace_is_memory_pass(void);

/* Starts a thread that none of the program's signals can reach. */
EXPORTED bool warptrace_spawn(pthread_t *thread, void *(*run)(void *), const char *name);

#endif
