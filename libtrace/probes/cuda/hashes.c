/* Hashes the host buffer of each copy between host and GPU, for --hash-transfers.
 *
 * A buffer is read only after the driver has accepted its copy, which proves that it is readable. A
 * buffer that an asynchronous copy fills is read only after its stream is synchronized. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/core/recorder.h"
#include "libtrace/format/settings.h"
#include "libtrace/probes/cuda/probe.h"

#define WAITING_MAX 256 /* further copies get no hash */

struct buffer {
    uint64_t address, bytes;
    uint32_t correlation, stream;
    pthread_t owner; /* the thread that made the copy, and will hash it */
    bool is_ready;
};

/* The lock is held while hashing, so that no other thread can free a buffer meanwhile. */
static struct {
    pthread_mutex_t lock;
    struct buffer all[WAITING_MAX];
    unsigned count;
} waiting = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool hashes_are_on;

void hashes_start(void)
{
    hashes_are_on = setting_is_on(SETTING_HASH_TRANSFERS) && driver.pointer_attributes;
}

static enum memory_kind kind_at(uint64_t address)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0;
    unsigned is_managed = 0;
    calls_hide(true);
    CUresult result = driver.pointer_attributes(2, asked, (void *[]){&type, &is_managed}, address);
    calls_hide(false);
    return result != CUDA_SUCCESS       ? MEMORY_UNKNOWN
           : is_managed                 ? MEMORY_MANAGED
           : type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED
           : type                       ? MEMORY_DEVICE
                                        : MEMORY_PAGEABLE;
}

static bool is_on_host(enum memory_kind kind)
{
    return kind == MEMORY_PAGEABLE || kind == MEMORY_PINNED;
}

void hashes_copied(uint32_t correlation, const cuMemcpy_params *copy, uint32_t async_stream)
{
    enum memory_kind from = kind_at(copy->src);
    enum memory_kind to = kind_at(copy->dst);
    bool is_upload = is_on_host(from) && to == MEMORY_DEVICE;
    if (!is_upload && !(from == MEMORY_DEVICE && is_on_host(to)))
        return;
    struct buffer own = {is_upload ? copy->src : copy->dst,
                         copy->ByteCount,
                         correlation,
                         async_stream,
                         pthread_self(),
                         to != MEMORY_PINNED || async_stream == NO_STREAM};
    bool is_being_written = false;
    pthread_mutex_lock(&waiting.lock);
    for (unsigned i = waiting.count; i-- > 0;) {
        const struct buffer *other = &waiting.all[i];
        if (own.address >= other->address + other->bytes ||
            other->address >= own.address + own.bytes)
            continue;
        is_being_written |= is_upload && !other->is_ready;
        if (!is_upload) /* this copy overwrites the other buffer before it is hashed */
            waiting.all[i] = waiting.all[--waiting.count];
    }
    if (!is_being_written && waiting.count < WAITING_MAX)
        waiting.all[waiting.count++] = own;
    pthread_mutex_unlock(&waiting.lock);
}

void hashes_synchronized(uint32_t stream)
{
    pthread_mutex_lock(&waiting.lock);
    for (struct buffer *buffer = waiting.all; buffer < waiting.all + waiting.count; buffer++)
        buffer->is_ready |= pthread_equal(buffer->owner, pthread_self()) &&
                            (stream == NO_STREAM || stream == buffer->stream);
    pthread_mutex_unlock(&waiting.lock);
}

void hashes_drop_waiting(void)
{
    pthread_mutex_lock(&waiting.lock);
    waiting.count = 0;
    pthread_mutex_unlock(&waiting.lock);
}

void hashes_after_call(void)
{
    pthread_mutex_lock(&waiting.lock);
    for (unsigned i = waiting.count; i-- > 0;) {
        const struct buffer *buffer = &waiting.all[i];
        if (!buffer->is_ready || !pthread_equal(buffer->owner, pthread_self()))
            continue;
        struct hash_record record = {.start = now_ns(), .correlation = buffer->correlation};
        record.hash = XXH3_64bits((const void *)buffer->address, buffer->bytes);
        record.end = now_ns();
        EMIT(RECORD_HASH, &record);
        waiting.all[i] = waiting.all[--waiting.count];
    }
    pthread_mutex_unlock(&waiting.lock);
}
