#include "tools/analyses/debug/device_memory.h"

#define BYTES_MAX (INT64_C(1) << 44) /* of one allocation, so that no sum overflows */

struct memory_event {
    int64_t time, address, bytes, call, stack; /* `bytes` is negative for a free */
    const struct site *site;                   /* NULL for a free */
};

/* Another thread may get an address as soon as it is freed. So a free counts from the start of its
 * call, and an allocation from the end of its call. */
static GArray *read_events(const struct batch *batch, int64_t until)
{
    GArray *events = ARRAY_OF(struct memory_event);
    DB_EACH (batch->db, allocation, row, batch->process->base) {
        struct api_call_row call = batch_call(batch, row.call);
        struct memory_event event = {
            CLAMP(call.start_ns, 0, TIME_MAX) +
                (row.is_free ? 0 : CLAMP(call.duration_ns, 0, DURATION_MAX)),
            row.address,
            MIN(row.bytes, BYTES_MAX),
            row.call,
            call.stack,
            row.bytes >= 0 ? lookup_site(batch->lookup, call.stack) : NULL};
        if (call.id && row.address != DB_NULL && row.kind != MEMORY_PINNED && event.time <= until)
            g_array_append_val(events, event);
    }
    array_order(events, by_int64);
    return events;
}

static struct site_memory *site_memory_of(struct device_memory *memory,
                                          const struct memory_event *allocation)
{
    struct site_memory *site = GROUP(struct site_memory, &memory->sites, allocation->site);
    if (!site->calls)
        *site = (struct site_memory){site->key, allocation->stack, .calls = ARRAY_OF(int64_t),
                                     .live_calls = ARRAY_OF(int64_t)};
    return site;
}

static void add_bytes(struct device_memory *memory, struct site_memory *site, int64_t bytes)
{
    site->live_bytes += bytes;
    site->peak_bytes = MAX(site->peak_bytes, site->live_bytes);
    memory->live_bytes += bytes;
    memory->peak_bytes = MAX(memory->peak_bytes, memory->live_bytes);
}

static int by_live_bytes(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct site_memory *const *)b)->live_bytes,
                   (*(struct site_memory *const *)a)->live_bytes);
}

struct device_memory device_memory_read(const struct batch *batch, int64_t until)
{
    struct device_memory memory = {.sites = groups_new(sizeof(struct site_memory))};
    g_autoptr(GArray) events = read_events(batch, until);
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL); /* the events, by address */
    EACH (struct memory_event, event, events) {
        /* A device reset frees memory without a record, so an allocation may replace a live one. */
        const struct memory_event *old = g_hash_table_lookup(live, AS_POINTER(event->address));
        if (old && g_hash_table_remove(live, AS_POINTER(event->address)))
            add_bytes(&memory, site_memory_of(&memory, old), -old->bytes);
        if (!event->site)
            continue;
        struct site_memory *site = site_memory_of(&memory, event);
        add_bytes(&memory, site, event->bytes);
        g_array_append_val(site->calls, event->call);
        g_hash_table_insert(live, AS_POINTER(event->address), event);
    }
    EACH (const struct memory_event, event, events) {
        if (g_hash_table_lookup(live, AS_POINTER(event->address)) != event)
            continue;
        struct site_memory *site = site_memory_of(&memory, event);
        if (!site->live_calls->len) {
            site->oldest_address = event->address;
            site->oldest_bytes = event->bytes;
        }
        g_array_append_val(site->live_calls, event->call);
    }
    EACH_POINTER (struct site_memory, site, memory.sites.all) {
        array_order(site->calls, by_int64);
        array_order(site->live_calls, by_int64);
    }
    g_ptr_array_sort(memory.sites.all, by_live_bytes);
    return memory;
}

void device_memory_clear(struct device_memory *memory)
{
    EACH_POINTER (struct site_memory, site, memory->sites.all) {
        g_array_unref(site->calls);
        g_array_unref(site->live_calls);
    }
    groups_clear(&memory->sites);
}
