#include "tools/analyses/transfers/migrations.h"

#define ADDRESS_MAX (INT64_C(1) << 57) /* A larger address or size is damage. */
#define HOST_FAULT_MAX_NS 150000

void page_traffic_add(struct page_traffic *sum, const struct page_traffic *more)
{
    for (int kind = 0; kind < MANAGED_KINDS; kind++) {
        sum->events[kind] += more->events[kind];
        sum->amounts[kind] += more->amounts[kind];
        sum->ns[kind] += more->ns[kind];
    }
    sum->evicted_bytes += more->evicted_bytes;
    sum->distinct_bytes += more->distinct_bytes;
}

static bool counts(const struct batch *batch, const struct managed_event_row *row)
{
    return row->cause != CAUSE_REQUEST && row->start_ns >= 0 && row->start_ns <= INT64_MAX / 2 &&
           (uint64_t)row->duration_ns <= (uint64_t)batch->timeline->steady_end &&
           (uint64_t)row->amount <= ADDRESS_MAX && (uint64_t)row->address <= ADDRESS_MAX &&
           filter_shows_time(batch->filter, row->start_ns);
}

static void count_event(struct page_traffic *traffic, enum managed_kind kind,
                        const struct managed_event_row *row)
{
    traffic->events[kind]++;
    traffic->ns[kind] += row->duration_ns;
    traffic->amounts[kind] += row->amount;
    traffic->evicted_bytes += row->cause == CAUSE_EVICTION ? row->amount : 0;
}

static int64_t arrays_within(const struct batch *batch, const struct spans *addresses)
{
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    if (!addresses->items)
        return 0;
    DB_EACH (batch->db, allocation, row, batch->process->base)
        if (row.kind == MEMORY_MANAGED && (uint64_t)row.address <= ADDRESS_MAX &&
            (uint64_t)row.bytes <= ADDRESS_MAX &&
            spans_within(addresses, row.address, row.address + row.bytes))
            g_hash_table_add(starts, AS_POINTER(row.address));
    return g_hash_table_size(starts);
}

/* A fault of the host has no recorded length. But between the closest faults the host has done
 * little else, so their distance is the time of one. `times` become their distances. */
static double host_fault_ns(GArray *times)
{
    if (times->len < 2)
        return times->len * HOST_FAULT_MAX_NS;
    const double faults = times->len;
    for (guint i = 0; i + 1 < times->len; i++)
        g_array_index(times, int64_t, i) =
            g_array_index(times, int64_t, i + 1) - g_array_index(times, int64_t, i);
    g_array_sort(g_array_set_size(times, times->len - 1), by_int64);
    return faults * (double)MIN(g_array_index(times, int64_t, times->len / 4), HOST_FAULT_MAX_NS);
}

/* A fault names only its instruction. If that lies in a library, as for memcpy, then the samples
 * tell who has called it. */
static const struct site *sampled_touch(const struct timeline *timeline,
                                        const struct spans *to_host)
{
    SCOPED(totals) samples = {0};
    EACH (const struct call, call, timeline->calls) {
        const struct host_sample *first;
        const int64_t start = call->distance ? call_before(call)->end : call->start;
        const guint count =
            spans_within(to_host, start, call->start)
                ? timeline_samples(timeline, call->thread, start, call->start, &first)
                : 0;
        for (guint i = 0; i < count; i++)
            if (first[i].site->place.file &&
                spans_within(&timeline->paging, first[i].time, first[i].time + 1))
                totals_add(&samples, timeline->process, first[i].site, 1);
    }
    return totals_site(&samples);
}

struct migrations migrations_read(const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    const int64_t first_work =
        timeline->work->len ? g_array_index(timeline->work, struct work, 0).start : 0;
    struct migrations all = {.first_return = INT64_MAX};
    SCOPED(spans) moved = {0};
    SCOPED(spans) returned = {0};
    SCOPED(totals) touches = {0};
    g_autoptr(GArray) fault_times = ARRAY_OF(int64_t);
    DB_EACH (batch->db, managed_event, row, batch->process->base,
             .order_by = DB_COLUMN(managed_event, start_ns)) {
        if (!counts(batch, &row))
            continue;
        const enum managed_kind kind = CLAMP(row.kind, 0, MANAGED_GPU_FAULT);
        const bool leaves_gpu = kind == MANAGED_DTOH || kind == MANAGED_DTOD;
        count_event(&all.whole_run, kind, &row);
        if (kind <= MANAGED_DTOD)
            spans_add(&moved, row.address, row.address + row.amount);
        if (leaves_gpu)
            all.first_return = MIN(all.first_return, row.start_ns);
        if (kind == MANAGED_HTOD && row.start_ns < all.first_return)
            all.bytes_before += row.amount;
        if (kind == MANAGED_DTOH)
            spans_extend(&all.to_host, row.start_ns, row.start_ns + MAX(row.duration_ns, 1), 0);
        if (kind == MANAGED_CPU_FAULT && row.start_ns >= first_work) {
            totals_add(&touches, batch->process, lookup_site(batch->lookup, row.stack), 1);
            g_array_append_val(fault_times, row.start_ns);
        }
        if (row.start_ns < timeline->steady_start || row.start_ns > timeline->steady_end)
            continue;
        count_event(&all.steady, kind, &row);
        if (leaves_gpu)
            spans_add(&returned, row.address, row.address + row.amount);
    }
    spans_seal(&moved);
    spans_seal(&returned);
    spans_seal(&all.to_host);
    all.steady.distinct_bytes = spans_within(&returned, 0, INT64_MAX);
    all.arrays = arrays_within(batch, &moved);
    all.host_fault_ns = host_fault_ns(fault_times) + (double)all.whole_run.ns[MANAGED_DTOH];
    all.touch = totals_site(&touches);
    if (all.touch && !all.touch->place.file) {
        const struct site *sampled = sampled_touch(timeline, &all.to_host);
        all.touch = sampled ? sampled : all.touch->place.function ? all.touch : NULL;
    }
    return all;
}
