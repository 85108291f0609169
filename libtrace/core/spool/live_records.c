#include "libtrace/core/spool/live_records.h"

#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/session/session.h"
#include "libtrace/core/spool/chunks.h"

static _Thread_local struct live_slot *own __attribute__((tls_model("initial-exec")));

static struct live_slot *claim(void)
{
    uint32_t thread = (uint32_t)thread_id();
    for (struct live_slot *slot = chunks_live_slots(); slot < chunks_live_slots() + LIVE_SLOTS;
         slot++) {
        uint32_t no_thread = 0;
        if (atomic_compare_exchange_strong(&slot->thread, &no_thread, thread))
            return slot;
    }
    return NULL;
}

void warptrace_live_record(unsigned index, enum record_type type, const void *body,
                           size_t body_size)
{
    uint32_t size = (uint32_t)record_size(body_size, 0);
    uint32_t end = (index + 1) * size;
    if (end > sizeof own->data || (!own && !(session_open() && (own = claim()))))
        return;
    struct record_head head = {.type = (uint16_t)type, .body_size = (uint16_t)body_size};
    memcpy(own->data + end - size, &head, sizeof head);
    memcpy(own->data + end - size + sizeof head, body, body_size);
    if (end == own->length + size)
        atomic_store_explicit(&own->length, end, memory_order_release);
}

void warptrace_live_records_clear(void)
{
    if (own)
        atomic_store_explicit(&own->length, 0, memory_order_release);
}

void live_records_release(void)
{
    warptrace_live_records_clear();
    if (own)
        own->thread = 0;
    own = NULL;
}

void live_records_reset_in_child(void)
{
    own = NULL;
}
