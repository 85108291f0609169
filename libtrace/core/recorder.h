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
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "libtrace/format/choices.h"
#include "libtrace/format/notes.h"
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

static inline struct timespec deadline_after(clockid_t clock, int64_t ns)
{
    int64_t time = clock_ns(clock) + ns;
    return (struct timespec){.tv_sec = time / NS_PER_S, .tv_nsec = time % NS_PER_S};
}

/* Unlike libc's, this sleep is no cancellation point. */
static inline void nap_ns(int64_t ns)
{
    struct timespec time = {ns / NS_PER_S, ns % NS_PER_S};
    syscall(SYS_nanosleep, &time, NULL);
}

/* glibc has gettid only from 2.30 on. */
static inline pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* Appends a record to the calling thread's chunk. Returns false if it was dropped. */
EXPORTED bool warptrace_emit(enum record_type type, const void *body, size_t body_size,
                             const void *tail, size_t tail_size);

/* Appends a record that has no tail. The compiler checks `body` against the table of records. */
#define EMIT(type, body) \
    warptrace_emit(type, (const RECORD_BODY(type) *){body}, sizeof(RECORD_BODY(type)), NULL, 0)

/* The key of a text, which is defined in the spool on first use. 0 for NULL. */
EXPORTED uint64_t warptrace_name(const char *text);

/* The key of the calling thread's stack, likewise. */
EXPORTED uint64_t warptrace_stack(void);

/* The key of a stack that is one instruction. */
EXPORTED uint64_t warptrace_place(uint64_t address);

/* The calling thread leaves a recorded call for the program's own code, and enters one again. */
EXPORTED void warptrace_sampling_on(void);
EXPORTED void warptrace_sampling_off(void);

/* Keeps a record that the thread is still updating where a kill cannot lose it. A thread's drafts
 * are of one size, are numbered from 0, and stand until it clears them. */
EXPORTED void warptrace_draft(unsigned index, enum record_type type, const void *body,
                              size_t body_size);
EXPORTED void warptrace_drafts_clear(void);

/* Counts records that a probe lost before they got here. */
EXPORTED void warptrace_dropped(uint64_t records);

/* Stores a remark that every report on this trace shows. */
EXPORTED void warptrace_note(enum note_code code, const char *probe, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A note that also goes to stderr, for a probe that is about to switch itself off. */
EXPORTED void warptrace_trouble(enum note_code code, const char *probe, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Registers the function that writes a probe's last records. Each probe may register one. It also
 * runs at _exit, which skips the atexit handlers, and it may be called more than once. */
EXPORTED void warptrace_before_close(void (*flush)(void));

/* False if the settings, or the pass, leave this probe's events out altogether. */
EXPORTED bool warptrace_listens(enum probe probe);

/* True if an event that starts now is to be recorded, with all that belongs to it. */
EXPORTED bool warptrace_window(int64_t now);

/* What opens and closes that window. warptrace_range_ends follows each range for which
 * warptrace_range_begins has returned true. */
EXPORTED void warptrace_pause(bool on);
EXPORTED void warptrace_rank_is(int rank);
EXPORTED bool warptrace_range_begins(const char *name);
EXPORTED void warptrace_range_ends(int64_t now);

/* Starts a thread that none of the program's signals can reach. */
EXPORTED bool warptrace_spawn(pthread_t *thread, void *(*run)(void *), const char *name);

#endif
