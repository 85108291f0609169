#include "libtrace/core/signals/latest_samples.h"

#include <stdatomic.h>
#include <string.h>

#include "libtrace/core/recorder.h"
#include "libtrace/core/stacks/stacks.h"

#define PLACES 16 /* threads that share one take turns */

enum state {
    EMPTY,
    BUSY,
    FULL
};

static struct place {
    _Atomic int state;
    int depth;
    struct sighting_record record;
    void *addresses[STACK_MAX_DEPTH];
} places[PLACES];

void sightings_leave(uint32_t thread, int64_t time, void *const *addresses, int depth)
{
    struct place *place = &places[thread % PLACES];
    if (atomic_exchange(&place->state, BUSY) == BUSY)
        return;
    place->record = (struct sighting_record){.time = time, .thread = thread};
    place->depth = depth;
    memcpy(place->addresses, addresses, (size_t)depth * sizeof *addresses);
    place->state = FULL;
}

bool sightings_record(void)
{
    bool has_any = false;
    for (struct place *place = places; place < places + PLACES; place++) {
        int full = FULL;
        if (!atomic_compare_exchange_strong(&place->state, &full, BUSY))
            continue;
        place->record.stack = stacks_key(place->addresses, place->depth);
        has_any |= EMIT(RECORD_SIGHTING, &place->record);
        place->state = EMPTY;
    }
    return has_any;
}

void sightings_forget(void)
{
    for (struct place *place = places; place < places + PLACES; place++)
        if (place->state != EMPTY)
            place->state = EMPTY;
}
