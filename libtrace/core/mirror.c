#include "libtrace/core/mirror.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libtrace/core/chunks.h"
#include "libtrace/core/recorder.h"
#include "libtrace/core/signals.h"
#include "libtrace/core/trouble.h"

#define PERIOD_NS NS_PER_S
#define FINISH_TIMEOUT_S 30

static struct mirror {
    const char *path;
    off_t size; /* of the whole segments in the log; a torn one is written over */
    pthread_t thread;
    atomic_bool finishing;
    bool ended, warned;
} mirror;

static bool write_whole(int fd, const void *head, size_t head_size, const void *rest,
                        size_t rest_size)
{
    struct iovec parts[] = {{(void *)head, head_size}, {(void *)rest, rest_size}};
    ssize_t written = pwritev(fd, parts, 2, mirror.size);
    if (written != (ssize_t)(head_size + rest_size)) {
        if (written >= 0)
            errno = ENOSPC;
        return false;
    }
    mirror.size += written;
    return true;
}

static bool append(int fd, struct segment segment, const void *payload)
{
    segment.magic = SEGMENT_MAGIC;
    segment.checksum = segment_checksum(&segment, payload);
    return write_whole(fd, &segment, sizeof segment, payload, segment.size);
}

static bool append_records(int fd)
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
        ok = segment.size == 0 || append(fd, segment, chunk->data + segment.offset);
        if (ok)
            views[i].logged = length;
    }
    chunks_logged(views, count);
    return ok;
}

/* The log is opened for each round: the program may close descriptors that it does not know, and
 * a network file system shows other hosts the new data at close. */
static bool copy_round(enum segment_kind mark)
{
    int fd = open(mirror.path, O_WRONLY | O_CLOEXEC);
    struct heartbeat beat = {.time = now_ns(), .dropped = chunks_dropped()};
    bool ok = fd >= 0 && append_records(fd) &&
              append(fd, (struct segment){.kind = mark, .size = sizeof beat}, &beat);
    int error = errno;
    if (fd >= 0)
        close(fd);
    if (!ok && !mirror.warned) {
        mirror.warned = true;
        trouble_warn("cannot write %s: %s; records that find no room are counted as dropped",
                     mirror.path, strerror(error));
    }
    return ok;
}

/* A process ends with its last thread, and that must not be ours: `main` may leave through
 * pthread_exit. The main thread then stays in the count, as a zombie. */
static bool is_last_thread(void)
{
    struct process_status status;
    return process_status_read(getpid(), &status) && status.state == 'Z' && status.threads == 2;
}

static void *run(void *unused)
{
    (void)unused;
    while (!mirror.finishing && !is_last_thread()) {
        copy_round(SEGMENT_HEARTBEAT);
        chunks_wait(PERIOD_NS);
    }
    mirror.ended = copy_round(SEGMENT_END);
    return NULL;
}

bool mirror_start(const char *path, const struct spool_header *header)
{
    mirror = (struct mirror){.path = path};
    if (!signals_allow_file_size(sizeof *header)) {
        errno = EFBIG;
        return false;
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    bool ok = write_whole(fd, header, sizeof *header, "", 0);
    int error = ok ? EAGAIN : errno;
    close(fd);
    if (ok && warptrace_spawn(&mirror.thread, run, "warptrace-log"))
        return true;
    unlink(path);
    errno = error;
    return false;
}

bool mirror_finish(void)
{
    if (pthread_equal(pthread_self(), mirror.thread))
        return mirror.ended; /* it was the last thread, and libc now runs exit on it */
    mirror.finishing = true;
    chunks_wake();
    struct timespec deadline = {.tv_sec = time(NULL) + FINISH_TIMEOUT_S};
    return pthread_timedjoin_np(mirror.thread, NULL, &deadline) == 0 && mirror.ended;
}
