/* Finds the waits that a program may need for the order of its work. Advice must not drop them. */
#include "tools/timeline/reader.h"

static bool are_in_order(const struct timeline *timeline, int first, int second)
{
    enum stream_kind a = timeline_stream_kind(timeline, first);
    enum stream_kind b = timeline_stream_kind(timeline, second);
    return first == second || (a == STREAM_DEFAULT && b != STREAM_NON_BLOCKING) ||
           (b == STREAM_DEFAULT && a != STREAM_NON_BLOCKING);
}

static bool uses_several_streams(const struct timeline *timeline)
{
    EACH (const struct work, work, timeline->work)
        if (!work->is_in_graph &&
            work->stream != g_array_index(timeline->work, struct work, 0).stream)
            return true;
    return false;
}

/* The trace does not show which kernel reads what another wrote. So any work after a wait, on
 * another stream, may depend on that wait. */
static void find_waits_between_streams(struct timeline *timeline)
{
    if (!uses_several_streams(timeline))
        return;
    struct call *calls = (struct call *)(void *)timeline->calls->data;
    struct latest {    /* the latest on a call's thread, up to that call; 0 is none */
        uint32_t work; /* an index, plus 1 */
        uint32_t wait; /* see timeline_call */
    } *all = g_new0(struct latest, timeline->calls->len);
    const struct work *works = (const struct work *)(void *)timeline->work->data;
    for (guint i = 0; i < timeline->work->len; i++)
        if (works[i].call && !works[i].is_in_graph)
            all[works[i].call - calls].work = i + 1;
    for (guint i = 0; i < timeline->calls->len; i++) {
        const struct latest before =
            calls[i].distance ? all[i - calls[i].distance] : (struct latest){0};
        const uint32_t awaited = before.wait ? all[before.wait - 1].work : 0;
        if (all[i].work && awaited &&
            !are_in_order(timeline, works[awaited - 1].stream, works[all[i].work - 1].stream))
            timeline_call(timeline, before.wait)->orders_streams = true;
        all[i].work = calls[i].has_work ? all[i].work : before.work;
        all[i].wait = calls[i].kind != CALL_SYNC ? before.wait : calls[i].has_work ? 0 : i + 1;
    }
    g_free(all);
}

/* A set of devices. Two that share a bit are taken for one, which needs over 64 GPUs. */
static uint64_t device_bit(int device)
{
    return device < 0 ? UINT64_MAX : UINT64_C(1) << device % 64;
}

struct waits { /* those that a thread has made in a row, with no work of its own between them */
    struct group_key key;
    struct call *first, *last; /* NULL once they are marked */
    uint64_t devices;          /* that they may have waited for */
    bool is_followed;          /* by work of the thread */
};

static uint64_t devices_of(const struct timeline *timeline, const struct sync *sync)
{
    return device_bit(sync->kind == SYNC_DEVICE   ? sync->device
                      : sync->kind == SYNC_STREAM ? timeline_stream(timeline, sync->stream).device
                                                  : DEVICE_UNKNOWN);
}

static void mark(struct waits *waits)
{
    for (struct call *call = waits->last; call && call >= waits->first;
         call = (struct call *)call_before(call))
        call->orders_streams |= call->kind == CALL_SYNC;
    *waits = (struct waits){.key = waits->key};
}

/* Any thread's work on another GPU may depend on a wait, since the threads may meet at a barrier.
 */
static void find_waits_between_devices(struct timeline *timeline)
{
    struct call *calls = &g_array_index(timeline->calls, struct call, 0);
    uint64_t *devices = g_new0(uint64_t, timeline->calls->len); /* that each call acts on */
    EACH (const struct work, work, timeline->work)
        if (work->call)
            devices[work->call - calls] |= device_bit(work->device);
    EACH (const struct sync, sync, timeline->syncs)
        if (sync->call < timeline->calls->len && calls[sync->call].kind == CALL_SYNC)
            devices[sync->call] |= devices_of(timeline, sync);
    SCOPED(groups) threads = {0};
    uint64_t used = 0;
    EACH (struct call, call, timeline->calls) {
        const uint64_t own = devices[call - calls];
        if (!call->has_work && call->kind != CALL_SYNC)
            continue;
        struct waits *waits = GROUP(struct waits, &threads, NULL, NULL, call->thread);
        if (call->has_work) {
            used |= own;
            EACH_POINTER (struct waits, other, threads.all)
                if (other->last && other->last->end <= call->start && other->devices & ~own)
                    mark(other);
            waits->is_followed = true;
        }
        if (call->kind != CALL_SYNC)
            continue;
        if (waits->is_followed || !waits->first)
            *waits = (struct waits){waits->key, .first = call};
        waits->last = call;
        waits->devices |= own ? own & used : used;
    }
    g_free(devices);
}

void timeline_find_ordering_waits(struct timeline *timeline)
{
    find_waits_between_streams(timeline);
    if (timeline->devices->len > 1)
        find_waits_between_devices(timeline);
}
