/* The buffers that CUPTI fills with activity records.
 *
 * CUPTI hands a buffer back only when all of its records are finished, so one kernel that hangs
 * would take its finished neighbours with it. Those are read out of a buffer that CUPTI still
 * holds. CUPTI does not document that. So it is done only to a buffer that is overdue, a record
 * counts only if its times are plausible, and it is retracted if it comes back with other times.
 *
 * CUPTI finishes records in the order of their launches, so work that was launched after the hung
 * kernel stays out of reach, even on another stream. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/probes/cuda/probe.h"

#define BUFFER_BYTES ((size_t)256 * 1024)
#define RECORD_MIN_BYTES 64
#define RECORD_MAX_BYTES 512 /* one that starts this near the end can be read whole */
#define WATCHED_MAX 256
#define SPARES_MAX 4
#define OVERDUE_NS (100 * NS_PER_MS)

struct buffer {
    int64_t lent;
    _Atomic(struct buffer *) *slot; /* or NULL */
    size_t read_count;
    int64_t read_early[BUFFER_BYTES / RECORD_MIN_BYTES]; /* each such record's start plus end */
    _Alignas(8) uint8_t data[BUFFER_BYTES + RECORD_MAX_BYTES];
};

/* Lending happens inside the program's launches. So it takes no lock, and mostly finds a spare
 * that another thread has zeroed. */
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

static void CUPTIAPI lend(uint8_t **data, size_t *size, size_t *most_records)
{
    struct buffer *buffer = NULL;
    for (int i = 0; i < SPARES_MAX && !buffer; i++)
        buffer = atomic_exchange(&spares[i], NULL);
    buffer = buffer ? buffer : calloc(1, sizeof *buffer);
    *data = buffer ? buffer->data : NULL;
    *size = buffer ? BUFFER_BYTES : 0; /* CUPTI counts what it then has to drop */
    *most_records = BUFFER_BYTES / RECORD_MIN_BYTES;
    if (buffer) {
        buffer->lent = now_ns();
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
        if (buffer->read_early[i] || span.start <= 0 || span.start < buffer->lent - NS_PER_S ||
            span.end < span.start || span.end > now)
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

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *data, size_t size,
                               size_t valid_size)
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
    return cupti_check(cupti.ActivityRegisterCallbacks(lend, take_back), "take our buffers");
}

void buffers_read_overdue(void)
{
    for (int i = 0; i < WATCHED_MAX; i++) {
        pthread_mutex_lock(&reading);
        struct buffer *buffer = watched[i];
        if (buffer && now_ns() - buffer->lent >= OVERDUE_NS)
            read_early(buffer);
        pthread_mutex_unlock(&reading);
    }
}
