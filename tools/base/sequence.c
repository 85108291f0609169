#include "tools/base/sequence.h"

#include <stdatomic.h>

#include "tools/base/arrays.h"

#define SHARE_OF_CACHE 32
#define FIRST_ROOM 4 /* elements */

struct block {
    char *data; /* NULL if the block is in the scratch file */
    uint32_t place;
};

static _Atomic int64_t bytes_in_memory;

static void store_tail(struct sequence *sequence)
{
    struct block block = {0};
    if (bytes_in_memory + BLOCK_BYTES <= scratch_cache_bytes() / SHARE_OF_CACHE) {
        bytes_in_memory += BLOCK_BYTES;
        block.data = sequence->tail;
        sequence->tail = g_malloc(BLOCK_BYTES);
    } else {
        memset(sequence->tail + sequence->used, 0, BLOCK_BYTES - sequence->used);
        block.place = scratch_write(0, sequence->tail);
    }
    ARRAY_ADD(sequence->blocks, block);
    sequence->used = 0;
}

void sequence_grow(struct sequence *sequence, size_t size)
{
    sequence->size = (uint32_t)size;
    if (sequence->room == BLOCK_BYTES) {
        store_tail(sequence);
        return;
    }
    sequence->room = (uint32_t)MAX(FIRST_ROOM * size, 2 * sequence->room);
    sequence->room = sequence->room > BLOCK_BYTES / 2 ? BLOCK_BYTES : sequence->room;
    sequence->tail = g_realloc(sequence->tail, sequence->room);
}

void sequence_read(const struct sequence *sequence, uint64_t first, uint64_t count, void *to)
{
    const size_t size = sequence->size;
    while (count) {
        const uint64_t in_block = BLOCK_BYTES / size;
        const uint64_t taken = MIN(count, in_block - first % in_block);
        const size_t offset = first % in_block * size;
        const struct block block =
            sequence->blocks && first / in_block < sequence->blocks->len
                ? g_array_index(sequence->blocks, struct block, first / in_block)
                : (struct block){sequence->tail, 0};
        if (block.data)
            memcpy(to, block.data + offset, taken * size);
        else
            scratch_read(block.place, offset, taken * size, to);
        to = (char *)to + taken * size;
        first += taken;
        count -= taken;
    }
}

void sequence_load(const struct sequence *sequence, uint64_t first, uint64_t count, GArray *to)
{
    const size_t before = to->len;
    if (count)
        sequence_read(sequence, first, count,
                      g_array_set_size(to, (guint)(before + count))->data +
                          before * sequence->size);
}

void sequence_clear(struct sequence *sequence)
{
    EACH (const struct block, block, sequence->blocks) {
        bytes_in_memory -= block->data ? BLOCK_BYTES : 0;
        g_free(block->data);
        scratch_free(block->place);
    }
    g_clear_pointer(&sequence->blocks, g_array_unref);
    g_free(sequence->tail);
    *sequence = (struct sequence){0};
}

struct cursor cursor_open(const struct sequence *sequence, uint64_t first, uint64_t count,
                          size_t buffer_bytes)
{
    const uint32_t room = count ? (uint32_t)MIN(count, buffer_bytes / sequence->size) : 0;
    char *buffer = g_malloc_n(room, sequence->size);
    return (struct cursor){sequence, first, first + count, room, buffer, buffer, buffer};
}

bool cursor_fill(struct cursor *cursor)
{
    const uint64_t count = MIN(cursor->room, cursor->end - cursor->next);
    if (!count)
        return false;
    sequence_read(cursor->sequence, cursor->next, count, cursor->buffer);
    cursor->next += count;
    cursor->at = cursor->buffer;
    cursor->filled = cursor->buffer + count * cursor->sequence->size;
    return true;
}

void cursor_close(struct cursor *cursor)
{
    g_free(cursor->buffer);
}
