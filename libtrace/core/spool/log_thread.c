#include "libtrace/core/spool/log_thread.h"

#include <errno.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtrace/core/base/other_tools.h"
#include "libtrace/core/base/system_calls.h"
#include "libtrace/core/base/warnings.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/signals/crash_record.h"
#include "libtrace/core/signals/latest_samples.h"
#include "libtrace/core/spool/chunks.h"
#include "libtrace/core/spool/log.h"

#define FINISH_TIMEOUT_S 30

/* The headers may be older than the kernel. */
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE 2U
#endif

static struct mirror {
    const char *path;
    pthread_t copier, keeper;
    pthread_mutex_t turn; /* of the program's threads, when we have none */
    sem_t news;           /* for the keeper: the copier's first failure, or its end */
    atomic_int error;
    atomic_bool stopping, finishing; /* the second ends the log too */
    bool has_threads, has_copier, has_warned, ended;
} mirror;

static bool append_records(void)
{
    static struct chunk_view views[CHUNK_LIMIT];
    size_t count = chunks_list(views);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct chunk *chunk = views[i].chunk;
        uint32_t length = atomic_load_explicit(&chunk->length, memory_order_acquire);
        struct segment segment = {.kind = SEGMENT_RECORDS,
                                  .sequence = chunk->sequence,
                                  .thread = chunk->thread,
                                  .offset = views[i].logged,
                                  .size = length - views[i].logged};
        ok = segment.size == 0 || log_append(segment, chunk->data + segment.offset);
        if (ok)
            views[i].logged = length;
    }
    chunks_logged(views, count);
    return ok;
}

static bool append_drafts(void)
{
    bool ok = true;
    for (int i = 0; ok && i < DRAFT_THREADS; i++) {
        const struct drafts *drafts = &chunks_drafts()[i];
        struct segment segment = {
            .kind = SEGMENT_DRAFTS, .thread = drafts->thread, .size = drafts->length};
        unsigned char copy[sizeof drafts->data]; /* which holds still for its checksum */
        ok = segment.size == 0 || log_append(segment, memcpy(copy, drafts->data, segment.size));
    }
    return ok;
}

static bool append_ending(void)
{
    struct {
        struct record_head head;
        struct ending_record body;
    } record = {{RECORD_ENDING, sizeof record.body, 0}, *chunks_ending()};
    return !record.body.time ||
           log_append((struct segment){.kind = SEGMENT_DRAFTS, .size = sizeof record}, &record);
}

static bool copy_round(enum segment_kind mark)
{
    struct heartbeat now = {.time = now_ns(), .dropped = chunks_dropped()};
    bool ok = append_records() && append_drafts() && append_ending() &&
              log_append((struct segment){.kind = mark, .size = sizeof now}, &now);
    log_rest();
    if (!ok && !mirror.error) {
        mirror.error = errno;
        sem_post(&mirror.news);
    }
    return ok;
}

/* A process ends with its last thread, and ours must not keep it alive: `main` may leave through
 * pthread_exit. The main thread then stays in the count, as a zombie. */
static bool has_program_ended(void)
{
    struct process_status status;
    return process_status_read(getpid(), &status) && status.state == 'Z' &&
           status.threads == 1 + MIRROR_THREADS;
}

static void beat(void)
{
    copy_round(SEGMENT_HEARTBEAT);
}

static void end_log(void)
{
    chunks_note_exit();
    mirror.ended = copy_round(SEGMENT_END);
}

static void warn_of_error(void)
{
    if (mirror.error && !mirror.has_warned) {
        mirror.has_warned = true;
        trouble_warn("cannot write %s: %s; records that find no room are counted as dropped",
                     mirror.path, strerror(mirror.error));
    }
}

/* It starts with an empty table of descriptors, so that the program can neither close its files nor
 * find their numbers taken. Before Linux 5.9 that fails, and it shares the program's table. */
static void *copy(void *unused)
{
    syscall(SYS_close_range, 0U, ~0U, CLOSE_RANGE_UNSHARE);
    mirror.copier = pthread_self();
    mirror.has_copier = true;
    while (!mirror.stopping && !has_program_ended()) {
        if (copy_round(SEGMENT_HEARTBEAT) && sightings_record())
            beat();
        last_words_record(beat);
        chunks_wait();
    }
    if (mirror.finishing || !mirror.stopping)
        end_log();
    sem_post(&mirror.news);
    return unused;
}

/* Does what needs the program's descriptors. It warns, and it outlives the copier, since libc runs
 * exit on the last thread. */
static void *keep(void *unused)
{
    while (sem_wait(&mirror.news) != 0)
        continue;
    warn_of_error();
    if (mirror.has_copier)
        pthread_join(mirror.copier, NULL);
    return unused;
}

bool mirror_start_threads(void)
{
    pthread_t copier;
    mirror.stopping = mirror.has_copier = false;
    sem_init(&mirror.news, 0, 0);
    if (!warptrace_spawn(&mirror.keeper, keep, "warptrace-keep"))
        return false;
    mirror.has_threads = warptrace_spawn(&copier, copy, "warptrace-log");
    if (!mirror.has_threads) {
        sem_post(&mirror.news);
        pthread_join(mirror.keeper, NULL);
    }
    return mirror.has_threads;
}

bool mirror_start(const char *path, const struct spool_header *header, uint64_t max_bytes)
{
    mirror = (struct mirror){.path = path, .turn = PTHREAD_MUTEX_INITIALIZER};
    if (!log_create(path, header, max_bytes))
        return false;
    if (!other_tools_watch_threads())
        mirror_start_threads();
    return true;
}

bool mirror_has_threads(void)
{
    return mirror.has_threads;
}

static void copy_here(void (*round)(void))
{
    pthread_mutex_lock(&mirror.turn);
    if (!mirror.ended)
        round();
    warn_of_error();
    pthread_mutex_unlock(&mirror.turn);
}

void mirror_copy_without_threads(void)
{
    copy_here(beat);
}

bool mirror_stop_threads(void)
{
    mirror.stopping = true;
    chunks_wake();
    struct timespec deadline = deadline_after(CLOCK_REALTIME, FINISH_TIMEOUT_S * NS_PER_S);
    mirror.has_threads = pthread_timedjoin_np(mirror.keeper, NULL, &deadline) != 0;
    return !mirror.has_threads;
}

bool mirror_finish_after_program(void)
{
    chunks_take_over();
    log_take_over();
    if (!mirror.ended)
        end_log();
    warn_of_error();
    return mirror.ended;
}

bool mirror_finish(void)
{
    if (!mirror.has_threads) {
        copy_here(end_log);
        return mirror.ended;
    }
    if (pthread_equal(pthread_self(), mirror.keeper))
        return mirror.ended; /* it was the last thread */
    mirror.finishing = true;
    return mirror_stop_threads() && mirror.ended;
}
