#include "tools/analyses/debug/holdings.h"

struct live {
    struct holding *holding;
    int64_t bytes, call;
};

static void release(struct holdings *holdings, GHashTable *blocks, int64_t address)
{
    const struct live *block = g_hash_table_lookup(blocks, AS_POINTER(address));
    if (!block)
        return;
    block->holding->live_bytes -= block->bytes;
    holdings->live_bytes -= block->bytes;
    g_hash_table_remove(blocks, AS_POINTER(address));
}

#define BYTES_MAX (INT64_C(1) << 44) /* of one allocation, so that no sum overflows */

struct booking {
    int64_t time, address, bytes, call, stack; /* `bytes` is -1 for a free */
};

static void take_booking(void *bookings, const int64_t *cells)
{
    g_array_append_val((GArray *)bookings,
                       ((struct booking){cells[0], cells[1], cells[2], cells[3], cells[4]}));
}

static void allocate(struct holdings *holdings, GHashTable *blocks, const struct booking *booking,
                     const struct site *site)
{
    struct holding *holding = groups_get(&holdings->sites, (struct group_key){.first = site});
    if (!holding->calls)
        *holding = (struct holding){holding->key,      booking->stack,   0, 0,
                                    ARRAY_OF(int64_t), ARRAY_OF(int64_t)};
    struct live *block = g_new(struct live, 1);
    *block = (struct live){holding, MIN(booking->bytes, BYTES_MAX), booking->call};
    g_hash_table_insert(blocks, AS_POINTER(booking->address), block);
    g_array_append_val(holding->calls, block->call);
    holding->live_bytes += block->bytes;
    holding->peak_bytes = MAX(holding->peak_bytes, holding->live_bytes);
    holdings->live_bytes += block->bytes;
    holdings->peak_bytes = MAX(holdings->peak_bytes, holdings->live_bytes);
}

static int by_live_bytes(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct holding *const *)b)->live_bytes,
                   (*(struct holding *const *)a)->live_bytes);
}

/* Another thread may get an address as soon as it is freed. So a free counts from the start of its
 * call, and an allocation from the end. A reset frees without a record, so an address may come
 * twice. */
struct holdings holdings_read(struct reading *reading, int64_t until)
{
    struct holdings holdings = {groups_new(sizeof(struct holding)), 0, 0};
    g_autoptr(GHashTable) blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) bookings = ARRAY_OF(struct booking);
    db_scan(reading->db,
            "SELECT scan(c.start_ns + coalesce(c.duration_ns, 0) * NOT x.is_free, x.address, "
            "coalesce(x.bytes, -1), x.call, c.stack) "
            "FROM cuda_memory x CROSS JOIN cuda_call c ON c.id = x.call "
            "WHERE x.address IS NOT NULL AND x.kind IS NOT 'pinned' AND " OF_PROCESS("x.id"),
            reading->process->base, take_booking, bookings);
    array_order(bookings, by_int64);
    EACH (const struct booking, booking, bookings) {
        if (booking->time > until)
            break;
        release(&holdings, blocks, booking->address);
        if (booking->bytes >= 0)
            allocate(&holdings, blocks, booking, reading_site(reading, booking->stack));
    }
    GHashTableIter live;
    g_hash_table_iter_init(&live, blocks);
    for (gpointer block; g_hash_table_iter_next(&live, NULL, &block);)
        g_array_append_val(((struct live *)block)->holding->live_calls,
                           ((struct live *)block)->call);
    EACH_POINTER (struct holding, holding, holdings.sites.all) {
        array_order(holding->calls, by_int64);
        g_array_sort(holding->live_calls, by_int64);
    }
    g_ptr_array_sort(holdings.sites.all, by_live_bytes);
    return holdings;
}

void holdings_clear(struct holdings *holdings)
{
    EACH_POINTER (struct holding, holding, holdings->sites.all) {
        g_array_unref(holding->calls);
        g_array_unref(holding->live_calls);
    }
    groups_clear(&holdings->sites);
}
