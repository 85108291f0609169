/* Finds GPU work of which the trace has no record, such as kernels and graphs that a kernel
 * launches.
 *
 * The evidence is a *delay*: a wait ends, or work starts, well after all recorded work has ended. A
 * busy host can cause a short delay too. So a delay must be long, or be usual for its call's site.
 * And a kernel must have run for which no thread has waited yet.
 *
 * A prefetch of managed memory has no record in its stream either. A delay after one is its time.
 */
#include "tools/timeline/reader.h"

#define LONG_DELAY_NS 1000000
#define USUAL_DELAY_NS 200000
#define USUAL_COUNT_MIN 3
#define CALLS_SEARCHED_MAX 64 /* for a prefetch */
#define WAKING_NS 3000 /* from the end of work until a wait returns or the next work starts */

struct delay {
    struct work work; /* that it suggests */
    int64_t ns;
};

struct site_delays { /* keyed by site */
    struct group_key key;
    int64_t calls, delays;
};

struct wait {
    int64_t end; /* first, for by_int64 */
    struct call *call;
    int device;
    const struct sync *sync;
};

struct search {
    struct timeline *timeline;
    bool has_separate_devices; /* no device waits for another one */
    /* For each device and then for all, the work so far that ends last. */
    const struct work **latest;
    int64_t waited_until;  /* the end of the last wait */
    GHashTable *unawaited; /* by stream, a kernel for which no thread has waited */
    GArray *delays;
};

static const struct work **latest_of(const struct search *search, int ordinal)
{
    const GArray *devices = search->timeline->devices;
    const struct device *device =
        search->has_separate_devices ? timeline_device(search->timeline, ordinal) : NULL;
    return &search->latest[device ? device - &g_array_index(devices, struct device, 0)
                                  : devices->len];
}

/* True if the thread has asked for a prefetch since it last launched work or waited. */
static bool follows_prefetch(const struct timeline *timeline, const struct call *call)
{
    for (int i = 0; timeline->has_managed_memory && i < CALLS_SEARCHED_MAX; i++) {
        call = call_before(call);
        if (!call || call->has_work || call->kind == CALL_SYNC)
            return false;
        if (call_is(call, FN_PREFETCHES))
            return true;
    }
    return false;
}

/* The call could have gone on at `ready`, had the GPU been free, and went on at `end`. The unseen
 * work may be from any earlier call of its thread, and so may begin only after the last of those.
 */
static void add_delay(struct search *search, struct call *call, const struct work *latest,
                      int64_t ready, int64_t end)
{
    const struct timeline *timeline = search->timeline;
    const int64_t ns = latest ? end - MAX(ready, latest->end) : 0;
    if (ns < USUAL_DELAY_NS)
        return;
    const bool is_prefetch = follows_prefetch(timeline, call);
    if (!is_prefetch && !g_hash_table_size(search->unawaited))
        return;
    const struct device *device = timeline_device(timeline, latest->device);
    const struct call *before = call_before(call);
    const int64_t start = MAX(latest->end, before ? before->end : call->start);
    const int64_t offset = timeline->process->realtime_offset;
    if (!device || start >= end - WAKING_NS || spans_within(&timeline->unknown, start, end) ||
        (device->shared &&
         2 * spans_within(&device->shared->claimed, end - ns + offset, end + offset) > ns))
        return;
    const struct delay delay = {{.start = start,
                                 .end = end - WAKING_NS,
                                 .call = call,
                                 .stream = latest->stream,
                                 .device = latest->device,
                                 .kind = is_prefetch ? WORK_PREFETCH : WORK_UNSEEN},
                                ns};
    g_array_append_val(search->delays, delay);
}

static gboolean is_on_device(gpointer stream G_GNUC_UNUSED, gpointer kernel, gpointer device)
{
    return ((const struct work *)kernel)->device == *(const int *)device;
}

static void pass_wait(struct search *search, const struct wait *wait)
{
    add_delay(search, wait->call, *latest_of(search, wait->device), wait->call->start, wait->end);
    search->waited_until = wait->end;
    if (wait->sync->kind == SYNC_STREAM)
        g_hash_table_remove(search->unawaited, AS_POINTER(wait->sync->stream));
    else if (wait->sync->kind == SYNC_DEVICE && search->timeline->devices->len == 1)
        g_hash_table_remove_all(search->unawaited);
    else if (wait->sync->kind == SYNC_DEVICE)
        g_hash_table_foreach_remove(search->unawaited, is_on_device, (gpointer)&wait->device);
}

/* Work also starts late for reasons of its own. So a delay counts only right behind a kernel or a
 * prefetch, and not where the driver loads code or stages an upload, or inside a graph. */
static void pass_work(struct search *search, const struct work *work)
{
    const struct work **latest = latest_of(search, work->device);
    const struct work **latest_of_all = latest_of(search, DEVICE_ALL);
    struct call *call = work->call;
    const bool follows_kernel =
        *latest && work_has_shape(*latest) && (*latest)->end > search->waited_until;
    if (call && *latest && (*latest)->call != call &&
        (follows_kernel || follows_prefetch(search->timeline, call)) &&
        call->kind != CALL_LOADING && call->kind != CALL_MPI &&
        !(work->is_pageable && work->direction == COPY_HTOD))
        add_delay(search, call, *latest, call->end <= work->start ? call->end : call->start,
                  work->start);
    if (work_has_shape(work) && !(follows_kernel && (*latest)->stream == work->stream))
        g_hash_table_insert(search->unawaited, AS_POINTER(work->stream), (gpointer)work);
    if (!*latest || work->end > (*latest)->end)
        *latest = work;
    if (!*latest_of_all || work->end > (*latest_of_all)->end)
        *latest_of_all = work;
}

/* Returns the waits for the GPU, by their end. A poll that sleeps returns late by itself. */
static GArray *waits_of(struct search *search)
{
    const struct timeline *timeline = search->timeline;
    GArray *waits = ARRAY_OF(struct wait);
    EACH (const struct sync, sync, timeline->syncs) {
        struct call *call =
            sync->call < timeline->calls->len ? timeline_call(timeline, sync->call + 1) : NULL;
        if (sync->kind == SYNC_STREAM_WAIT_EVENT || sync->kind == SYNC_CONTEXT_WAIT_EVENT)
            search->has_separate_devices = false;
        if (!call || call->sleeps || call->has_work || sync->kind > SYNC_EVENT ||
            (call->kind != CALL_SYNC && call->function->role != FUNCTION_SYNC))
            continue;
        const struct wait wait = {call->end, call,
                                  sync->kind == SYNC_STREAM
                                      ? timeline_stream(timeline, sync->stream).device
                                      : sync->device,
                                  sync};
        g_array_append_val(waits, wait);
    }
    array_order(waits, by_int64);
    return waits;
}

static bool has_peer_copies(const struct timeline *timeline)
{
    EACH (const struct work, work, timeline->work)
        if (work_is_peer_copy(work))
            return true;
    return false;
}

static const struct work *work_at(const GArray *all, guint index)
{
    return index < all->len ? &g_array_index(all, struct work, index) : NULL;
}

/* Goes through work, host functions and the ends of waits in order of time. */
static void find_delays(struct search *search, const GArray *waits)
{
    const struct timeline *timeline = search->timeline;
    for (guint next_work = 0, next_function = 0, next_wait = 0;;) {
        const struct work *work = work_at(timeline->work, next_work);
        const struct work *function = work_at(timeline->host_functions, next_function);
        const struct work *first =
            function && (!work || function->start < work->start) ? function : work;
        for (; next_wait < waits->len &&
               (!first || g_array_index(waits, struct wait, next_wait).end <= first->start);
             next_wait++)
            pass_wait(search, &g_array_index(waits, struct wait, next_wait));
        if (!first)
            return;
        pass_work(search, first);
        *(first == work ? &next_work : &next_function) += 1;
    }
}

static struct site_delays *delays_at(struct groups *sites, const struct call *call)
{
    return groups_find(sites, GROUP_KEY(call->site, call->function));
}

static void keep_delays(struct timeline *timeline, GArray *delays)
{
    SCOPED(groups) sites = {0};
    EACH (const struct delay, delay, delays)
        GROUP(struct site_delays, &sites, delay->work.call->site, delay->work.call->function)
            ->delays++;
    EACH (const struct call, call, timeline->calls) {
        struct site_delays *site = delays_at(&sites, call);
        if (site)
            site->calls++;
    }
    array_order(delays, by_int64);
    EACH (const struct delay, delay, delays) {
        const struct site_delays *site = delays_at(&sites, delay->work.call);
        const bool is_prefetch = delay->work.kind == WORK_PREFETCH;
        struct device *device = timeline_device(timeline, delay->work.device);
        if (!is_prefetch && delay->ns < LONG_DELAY_NS &&
            (site->delays < USUAL_COUNT_MIN || 2 * site->delays < site->calls))
            continue;
        g_array_append_val(timeline->unseen, delay->work);
        if (delay->work.start <
            timeline->steady_end + USUAL_DELAY_NS) /* it is a part of the last step */
            timeline->steady_end = MAX(timeline->steady_end, delay->work.end);
        spans_add(is_prefetch ? &device->prefetching : &device->unseen, delay->work.start,
                  delay->work.end);
    }
    EACH (struct device, device, timeline->devices) {
        spans_seal(&device->unseen);
        spans_seal(&device->prefetching);
    }
}

void timeline_find_unseen_work(struct timeline *timeline)
{
    const struct work **latest = g_new0(const struct work *, timeline->devices->len + 1);
    g_autoptr(GHashTable) unawaited = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) delays = ARRAY_OF(struct delay);
    struct search search = {timeline, timeline->devices->len > 1 && !has_peer_copies(timeline),
                            latest, .unawaited = unawaited, .delays = delays};
    g_autoptr(GArray) waits = waits_of(&search);
    find_delays(&search, waits);
    g_free(latest);
    if (delays->len)
        keep_delays(timeline, delays);
}
