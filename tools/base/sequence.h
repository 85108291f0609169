/* An array that only grows at its end, and may be larger than memory. All sequences together keep
 * a 32nd of the cache's size in memory, and the rest in the scratch file.
 *
 * One thread may append, or any number may read. */
#ifndef WARPTRACE_BASE_SEQUENCE_H
#define WARPTRACE_BASE_SEQUENCE_H

#include <stdbool.h>
#include <string.h>

#include "tools/base/scratch.h"

struct sequence { /* A zeroed struct is empty. */
    uint64_t len;
    uint32_t size;       /* of an element */
    uint32_t used, room; /* bytes of `tail` */
    char *tail;
    GArray *blocks; /* the full blocks before the tail, or NULL */
};

void sequence_grow(struct sequence *sequence, size_t size);

static inline void sequence_append(struct sequence *sequence, const void *element, size_t size)
{
    if (sequence->used + size > sequence->room)
        sequence_grow(sequence, size);
    memcpy(sequence->tail + sequence->used, element, size);
    sequence->used += size;
    sequence->len++;
}

#define SEQUENCE_ADD(sequence, value) sequence_append(sequence, &(value), sizeof(value))

/* Copies `count` elements, from the index `first` on. */
void sequence_read(const struct sequence *sequence, uint64_t first, uint64_t count, void *to);

/* The same, but it appends them to an array. */
void sequence_load(const struct sequence *sequence, uint64_t first, uint64_t count, GArray *to);

void sequence_clear(struct sequence *sequence);

struct cursor { /* reads a part of a sequence in order */
    const struct sequence *sequence;
    uint64_t next, end; /* the indices that are not yet in the buffer */
    uint32_t room;      /* in elements */
    char *buffer, *at, *filled;
};

struct cursor cursor_open(const struct sequence *sequence, uint64_t first, uint64_t count,
                          size_t buffer_bytes);

static inline struct cursor cursor_of(const struct sequence *sequence)
{
    return cursor_open(sequence, 0, sequence->len, BLOCK_BYTES);
}

bool cursor_fill(struct cursor *cursor);

/* Returns the next element, or NULL at the end. The element is valid until the next call. */
static inline const void *cursor_peek(struct cursor *cursor)
{
    return cursor->at < cursor->filled || cursor_fill(cursor) ? cursor->at : NULL;
}

/* The same, but it also moves past the element. */
static inline const void *cursor_next(struct cursor *cursor)
{
    const void *element = cursor_peek(cursor);
    if (element)
        cursor->at += cursor->sequence->size;
    return element;
}

void cursor_close(struct cursor *cursor);

#endif
