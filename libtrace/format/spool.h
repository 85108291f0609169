/* The files that hold a process's records until they are imported.
 *
 * The *tail* is node-local and memory-mapped: a header page, then a pool of chunks that threads
 * append to. The *log*, NAME.spool in the trace directory, is a header followed by segments, each
 * a copy of what was new in one chunk. A full chunk is reused once the log has all of it, so the
 * whole recording is the log plus whatever the tail holds beyond it.
 *
 * The tail of a dead process may be moved beside its log, as NAME.spool.tail.
 *
 * Under a size cap the segments go to a ring of *pieces*, NAME.spool.0 and so on, of which the
 * oldest is deleted to make room. The log then holds only copies of the records that must outlast
 * their piece, each group of them after the mark of its piece, and the end mark.
 *
 * All are in the byte order of the recording host. */
#ifndef WARPTRACE_FORMAT_SPOOL_H
#define WARPTRACE_FORMAT_SPOOL_H

#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/format/identity.h"
#include "libtrace/format/passes.h"
#include "libtrace/format/records.h"

#define SPOOL_SUFFIX ".spool"
#define TAIL_PREFIX "warptrace-"
#define TAIL_SUFFIX ".tail"
#define SPOOL_VERSION 2
#define SPOOL_MAGIC UINT64_C(0x314c4f4f50535457)   /* "WTSPOOL1" */
#define TAIL_MAGIC UINT64_C(0x31204c4941545457)    /* "WTTAIL 1" */
#define SEGMENT_MAGIC UINT64_C(0x31544d4745535457) /* "WTSEGMT1" */

struct spool_header {
    uint64_t magic;
    uint32_t version;
    uint32_t pass;           /* enum pass */
    uint64_t process_id;     /* random; also in the tail */
    uint64_t job;            /* the launcher's job key, or 0 */
    int64_t start;           /* when the process loaded the library */
    int64_t realtime_offset; /* CLOCK_REALTIME minus CLOCK_MONOTONIC */
    struct process_identity identity;
    char run[RUN_NAME_MAX + 1];
    char host[256];
    char tail_path[1024]; /* empty if the chunks are in anonymous memory */
    uint64_t checksum;    /* of all the fields above */
};

enum segment_kind {
    SEGMENT_RECORDS,
    SEGMENT_HEARTBEAT, /* the payload is a struct heartbeat */
    SEGMENT_END,       /* likewise; the process reached exit */
    SEGMENT_DRAFTS,    /* records that may be repeated with newer contents */
    SEGMENT_PIECE      /* the payload is a struct piece */
};

struct segment {
    uint64_t magic;
    uint64_t checksum; /* of the fields below and the payload */
    uint64_t sequence; /* of the chunk */
    uint32_t kind;     /* enum segment_kind */
    uint32_t thread;
    uint32_t offset; /* of the payload in the chunk's data */
    uint32_t size;   /* of the payload */
};

#define HEARTBEAT_NS 1000000000 /* in the log */
#define PULSE_NS 100000000      /* in the tail */

struct heartbeat {
    int64_t time;
    uint64_t dropped; /* records lost so far */
};

#define PIECE_COUNT 8

struct piece {
    uint64_t ordinal; /* from 1 */
    uint64_t events_before;
    int64_t latest_before; /* the time of the last event in earlier pieces */
    uint32_t lost_before;  /* records of theirs that were to last, and found no room */
    uint32_t was_paused;
};

static inline void piece_path(char path[PATH_MAX], const char *log_path, uint64_t ordinal)
{
    snprintf(path, PATH_MAX, "%.*s.%u", PATH_MAX - 3, log_path, (unsigned)(ordinal % PIECE_COUNT));
}

#define CHUNK_SIZE ((size_t)64 * 1024)
#define CHUNK_LIMIT 768
#define TAIL_HEADER_SIZE CHUNK_SIZE

#define DRAFT_THREADS 120

/* Records that their thread is still updating, such as a count. */
struct drafts {
    _Alignas(64) _Atomic uint32_t thread; /* 0 while free */
    _Atomic uint32_t length;
    unsigned char data[504];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): stored tails fix the order */
struct tail_header {
    uint64_t magic;
    uint64_t process_id;
    _Atomic uint64_t dropped;
    uint64_t exited; /* stands in for an end mark that the log had no room for */
    struct drafts drafts[DRAFT_THREADS];
    _Atomic int64_t pulse;       /* the last time at which the process lived */
    struct ending_record ending; /* without its stack; the time is written last */

    /* For collecting a tail whose process is gone. A tail may lack them, and has zeros then. */
    struct process_identity identity;
    uint64_t mount_namespace;
    char log_path[2048]; /* empty if it is longer */
};
_Static_assert(sizeof(struct tail_header) <= TAIL_HEADER_SIZE, "the chunks follow it");

/* The owner writes a record, then stores `length` with release order. A chunk changes hands by
 * setting `sequence` to 0, then `length` to 0, then `thread`, then the new `sequence`. So a reader
 * that sees the same nonzero sequence before and after its copy has whole records of one owner. */
struct chunk {
    _Atomic uint64_t sequence;
    _Atomic uint32_t length;
    uint32_t thread;
    unsigned char data[CHUNK_SIZE - 16];
};

static inline uint64_t spool_header_checksum(const struct spool_header *header)
{
    return XXH3_64bits(header, offsetof(struct spool_header, checksum));
}

static inline uint64_t segment_checksum(const struct segment *segment, const void *payload)
{
    size_t skip = offsetof(struct segment, sequence);
    uint64_t seed = XXH3_64bits((const char *)segment + skip, sizeof *segment - skip);
    return XXH3_64bits_withSeed(payload, segment->size, seed);
}

#endif
