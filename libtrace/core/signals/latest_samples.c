#include "libtrace/core/signals/latest_samples.h"

#include <stdatomic.h>
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/stacks/stacks.h"

#define SLOTS 16 /* threads that share a slot overwrite each other's samples */

/* Only the thread that has changed a slot's state to BUSY may touch the slot. No thread waits: a
 * sampled thread that finds a slot BUSY drops its sample, and the log thread skips the slot. */
enum state {
    EMPTY,
    BUSY,
    FULL
};

static struct slot {
    _Atomic int state;
    int depth;
    struct latest_sample_record record;
    void *addresses[JOINED_MAX_DEPTH];
} slots[SLOTS];

void latest_samples_publish(uint32_t thread, int64_t time, void *const *addresses, int depth)
{
    struct slot *slot = &slots[thread % SLOTS];
    if (atomic_exchange(&slot->state, BUSY) == BUSY)
        return;
    slot->record = (struct latest_sample_record){.time = time, .thread = thread};
    slot->depth = depth;
    memcpy(slot->addresses, addresses, (size_t)depth * sizeof *addresses);
    slot->state = FULL;
}

bool latest_samples_write(void)
{
    bool has_any = false;
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        int full = FULL;
        if (!atomic_compare_exchange_strong(&slot->state, &full, BUSY))
            continue;
        slot->record.stack = stacks_key(slot->addresses, slot->depth);
        has_any |= EMIT(RECORD_LATEST_SAMPLE, &slot->record);
        slot->state = EMPTY;
    }
    return has_any;
}

void latest_samples_reset_in_child(void)
{
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->state != EMPTY)
            slot->state = EMPTY;
}
