/* Manages the buffers that CUPTI fills with activity records.
 *
 * CUPTI returns a buffer only when all its records are finished. So one kernel that hangs would
 * hide the finished kernels in the same buffer. To keep those, we read them from a buffer that
 * CUPTI still holds. CUPTI does not document that this works. So we read only a buffer that is
 * overdue, and accept only records with plausible times. If a record later comes back with other
 * times, the early copy is retracted.
 *
 * CUPTI finishes records in the order of their launches. So work that was launched after the hung
 * kernel cannot be read, even if it ran on another stream. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/probe.h"

#define BUFFER_BYTES ((size_t)256 * 1024)
#define RECORD_MIN_BYTES 64
#define RECORD_MAX_BYTES 512 /* spare room, so that a record at the very end can be read whole */
#define WATCHED_MAX 256
#define SPARES_MAX 4
#define OVERDUE_NS (100 * NS_PER_MS)

struct buffer {
    int64_t requested_at;
    _Atomic(struct buffer *) *slot; /* or NULL */
    size_t read_count;
    int64_t read_early[BUFFER_BYTES / RECORD_MIN_BYTES]; /* start + end, or 0 if not read */
    _Alignas(8) uint8_t data[BUFFER_BYTES + RECORD_MAX_BYTES];
};

/* CUPTI requests buffers inside the program's launch calls. So a request takes no lock, and usually
 * finds a spare buffer that another thread has zeroed.
 *
 * `watched` lists the buffers that CUPTI holds. The flusher thread reads such a buffer only while
 * it holds `reading`. A completed buffer is removed from the list under the same lock, before it is
 * reused or freed. */
static _Atomic(struct buffer *) watched[WATCHED_MAX], spares[SPARES_MAX];
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;

/* Returns the slot that took the buffer, or NULL if none was free. */
static _Atomic(struct buffer *) *put(_Atomic(struct buffer *) *slots, int count,
                                     struct buffer *buffer)
{
    for (int i = 0; i < count; i++) {
        struct buffer *none = NULL;
        if (atomic_compare_exchange_strong(&slots[i], &none, buffer))
            return &slots[i];
    }
    return NULL;
}

static void CUPTIAPI on_buffer_requested(uint8_t **data, size_t *size, size_t *max_records)
{
    struct buffer *buffer = NULL;
    for (int i = 0; i < SPARES_MAX && !buffer; i++)
        buffer = atomic_exchange(&spares[i], NULL);
    buffer = buffer ? buffer : calloc(1, sizeof *buffer);
    *data = buffer ? buffer->data : NULL;
    /* without a buffer, CUPTI counts the records that it drops */
    *size = buffer ? BUFFER_BYTES : 0;
    *max_records = BUFFER_BYTES / RECORD_MIN_BYTES;
    if (buffer) {
        buffer->requested_at = now_ns();
        buffer->slot = put(watched, WATCHED_MAX, buffer);
    }
}

static int64_t time_sum(const struct gpu_span *span)
{
    return (int64_t)((uint64_t)span->start + (uint64_t)span->end);
}

static void read_early(struct buffer *buffer)
{
    CUpti_Activity *activity = NULL;
    int64_t now = now_ns();
    for (size_t i = 0;
         i < BUFFER_BYTES / RECORD_MIN_BYTES &&
         cupti.ActivityGetNextRecord(buffer->data, BUFFER_BYTES, &activity) == CUPTI_SUCCESS &&
         activity->kind != CUPTI_ACTIVITY_KIND_INVALID;
         i++) {
        struct gpu_span span = activity_span(activity);
        if (buffer->read_early[i] || span.start <= 0 ||
            span.start < buffer->requested_at - NS_PER_S || span.end < span.start || span.end > now)
            continue;
        buffer->read_early[i] = time_sum(&span);
        buffer->read_count = i + 1 > buffer->read_count ? i + 1 : buffer->read_count;
        activity_emit(activity);
    }
}

static void read_returned(struct buffer *buffer, size_t size)
{
    CUpti_Activity *activity = NULL;
    for (size_t i = 0;
         size && cupti.ActivityGetNextRecord(buffer->data, size, &activity) == CUPTI_SUCCESS; i++) {
        struct gpu_span span = activity_span(activity);
        struct retraction_record early = {i < buffer->read_count ? buffer->read_early[i] : 0,
                                          span.correlation};
        if (early.time_sum && (early.time_sum == time_sum(&span) || !span.correlation))
            continue;
        if (early.time_sum)
            EMIT(RECORD_RETRACTION, &early);
        activity_emit(activity);
    }
}

static void recycle(struct buffer *buffer, size_t used)
{
    memset(buffer->read_early, 0, buffer->read_count * sizeof *buffer->read_early);
    memset(buffer->data, 0, used);
    buffer->read_count = 0;
    if (!put(spares, SPARES_MAX, buffer))
        free(buffer);
}

static void CUPTIAPI on_buffer_completed(CUcontext context, uint32_t stream, uint8_t *data,
                                         size_t size, size_t valid_size)
{
    (void)size;
    if (data) {
        struct buffer *buffer = (struct buffer *)(data - offsetof(struct buffer, data));
        pthread_mutex_lock(&reading);
        if (buffer->slot)
            *buffer->slot = NULL;
        pthread_mutex_unlock(&reading);
        read_returned(buffer, valid_size);
        recycle(buffer, valid_size);
    }
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        warptrace_dropped(dropped);
}

bool buffers_register(void)
{
    uint8_t yes = 1; /* else CUPTI zeroes each buffer again, in the program's thread */
    cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER,
                               &(size_t){sizeof yes}, &yes);
    return cupti_check(cupti.ActivityRegisterCallbacks(on_buffer_requested, on_buffer_completed),
                       "take our buffers");
}

void buffers_read_overdue(void)
{
    for (int i = 0; i < WATCHED_MAX; i++) {
        pthread_mutex_lock(&reading);
        struct buffer *buffer = watched[i];
        if (buffer && now_ns() - buffer->requested_at >= OVERDUE_NS)
            read_early(buffer);
        pthread_mutex_unlock(&reading);
    }
}
