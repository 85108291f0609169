#include "libtrace/core/mirror.h"

#include <errno.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtrace/core/chunks.h"
#include "libtrace/core/last_words.h"
#include "libtrace/core/log.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/sightings.h"
#include "libtrace/core/trouble.h"

#define FINISH_TIMEOUT_S 30

/* The headers may be older than the kernel. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE 2U
#endif

static struct mirror {
    const char *path;
    pthread_t copier, keeper;
    sem_t news; /* for the keeper: the copier's first failure, or its end */
    atomic_int error;
    atomic_bool finishing;
    bool has_copier, ended;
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
    return process_status_read(getpid(), &status) && status.state == 'Z' && status.threads == 3;
}

static void beat(void)
{
    copy_round(SEGMENT_HEARTBEAT);
}

/* It starts with an empty table of descriptors, so that the program can neither close its files nor
 * find their numbers taken. Before Linux 5.9 that fails, and it shares the program's table. */
static void *copy(void *unused)
{
    syscall(SYS_close_range, 0U, ~0U, CLOSE_RANGE_UNSHARE);
    mirror.copier = pthread_self();
    mirror.has_copier = true;
    while (!mirror.finishing && !has_program_ended()) {
        if (copy_round(SEGMENT_HEARTBEAT) && sightings_record())
            beat();
        last_words_record(beat);
        chunks_wait();
    }
    chunks_note_exit();
    mirror.ended = copy_round(SEGMENT_END);
    sem_post(&mirror.news);
    return unused;
}

/* Does what needs the program's descriptors. It warns, and it outlives the copier, since libc runs
 * exit on the last thread. */
static void *keep(void *unused)
{
    while (sem_wait(&mirror.news) != 0)
        continue;
    if (mirror.error)
        trouble_warn("cannot write %s: %s; records that find no room are counted as dropped",
                     mirror.path, strerror(mirror.error));
    if (mirror.has_copier)
        pthread_join(mirror.copier, NULL);
    return unused;
}

static bool start_threads(void)
{
    pthread_t copier;
    sem_init(&mirror.news, 0, 0);
    if (!warptrace_spawn(&mirror.keeper, keep, "warptrace-keep"))
        return false;
    if (warptrace_spawn(&copier, copy, "warptrace-log"))
        return true;
    sem_post(&mirror.news);
    pthread_join(mirror.keeper, NULL);
    return false;
}

bool mirror_start(const char *path, const struct spool_header *header, uint64_t max_bytes)
{
    mirror = (struct mirror){.path = path};
    if (!log_create(path, header, max_bytes))
        return false;
    if (start_threads())
        return true;
    unlink(path);
    errno = EAGAIN;
    return false;
}

bool mirror_finish(void)
{
    if (pthread_equal(pthread_self(), mirror.keeper))
        return mirror.ended; /* it was the last thread */
    mirror.finishing = true;
    chunks_wake();
    struct timespec deadline = {.tv_sec = time(NULL) + FINISH_TIMEOUT_S};
    return pthread_timedjoin_np(mirror.keeper, NULL, &deadline) == 0 && mirror.ended;
}
