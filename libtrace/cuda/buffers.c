/* The buffers that CUPTI fills with activity records.
 *
 * CUPTI hands a buffer back only when all of its records are finished, so one kernel that hangs
 * would take its finished neighbours with it. Those are read out of a buffer that CUPTI still
 * holds. CUPTI does not document that. So it is done only to a buffer that is overdue, a record
 * counts only if its times are plausible, and it is marked so that it is not recorded twice.
 *
 * CUPTI finishes records in the order of their launches, so work that was launched after the hung
 * kernel stays out of reach, even on another stream. */
#include <stdatomic.h>
#include <stdlib.h>

#include "libtrace/core/recorder.h"
#include "libtrace/cuda/probe.h"

#define BUFFER_BYTES ((size_t)64 * 1024)
#define RECORD_ALIGNMENT 8
#define RECORD_MOST_BYTES 512 /* one that starts this near the end can be read whole */
#define WATCHED_MOST 256
#define OVERDUE_NS (100 * NS_PER_MS)

struct buffer {
    int64_t lent;
    _Atomic(struct buffer *) *slot; /* or NULL */
    uint8_t
        taken[BUFFER_BYTES / RECORD_ALIGNMENT / 8]; /* a bit for where each such record starts */
    _Alignas(RECORD_ALIGNMENT) uint8_t data[BUFFER_BYTES + RECORD_MOST_BYTES];
};

/* Lending takes no lock, since it happens inside the program's launches. */
static _Atomic(struct buffer *) watched[WATCHED_MOST];
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;

static void CUPTIAPI lend(uint8_t **data, size_t *size, size_t *most_records)
{
    struct buffer *buffer = calloc(1, sizeof *buffer);
    *data = buffer ? buffer->data : NULL;
    *size = buffer ? BUFFER_BYTES : 0; /* CUPTI counts what it then has to drop */
    *most_records = 0;
    if (!buffer)
        return;
    buffer->lent = now_ns();
    for (int i = 0; i < WATCHED_MOST && !buffer->slot; i++) {
        struct buffer *none = NULL;
        if (atomic_compare_exchange_strong(&watched[i], &none, buffer))
            buffer->slot = &watched[i];
    }
}

static void take_records(struct buffer *buffer, size_t size, bool is_returned)
{
    CUpti_Activity *activity = NULL;
    while (size && cupti.ActivityGetNextRecord(buffer->data, size, &activity) == CUPTI_SUCCESS &&
           activity->kind != CUPTI_ACTIVITY_KIND_INVALID) {
        size_t place = (size_t)((uint8_t *)activity - buffer->data) / RECORD_ALIGNMENT;
        uint8_t bit = (uint8_t)(1 << place % 8);
        if (buffer->taken[place / 8] & bit)
            continue;
        if (is_returned || activity_ran_between(activity, buffer->lent - NS_PER_S, now_ns())) {
            buffer->taken[place / 8] |= bit;
            activity_emit(activity);
        }
    }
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
        take_records(buffer, valid_size, true);
        free(buffer);
    }
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        warptrace_dropped(dropped);
}

bool buffers_register(void)
{
    return cupti_check(cupti.ActivityRegisterCallbacks(lend, take_back), "take our buffers");
}

void buffers_read_overdue(void)
{
    for (int i = 0; i < WATCHED_MOST; i++) {
        pthread_mutex_lock(&reading);
        struct buffer *buffer = watched[i];
        if (buffer && now_ns() - buffer->lent >= OVERDUE_NS)
            take_records(buffer, BUFFER_BYTES, false);
        pthread_mutex_unlock(&reading);
    }
}
