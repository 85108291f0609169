/* Finds the waits that a program may need for the order of its work. Advice must not drop them. */
#include <limits.h>

#include "tools/timeline/reader.h"

/* Stand-ins for the number of a stream: */
#define NO_WORK INT_MIN
#define GRAPH_STREAM (INT_MIN + 1)     /* of graphs that share no stream with other work */
#define BLOCKING_STREAMS (INT_MIN + 2) /* several, for all of which the default stream waits */
#define ANY_STREAMS (INT_MIN + 3)

static bool blocks_default_stream(const struct timeline *timeline, int stream)
{
    return stream == BLOCKING_STREAMS ||
           (stream > ANY_STREAMS && timeline_stream_kind(timeline, stream) != STREAM_NON_BLOCKING);
}

static bool is_default(const struct timeline *timeline, int stream)
{
    return stream > ANY_STREAMS && timeline_stream_kind(timeline, stream) == STREAM_DEFAULT;
}

static bool are_in_order(const struct timeline *timeline, int earlier, int later)
{
    return earlier == later || earlier == NO_WORK ||
           (is_default(timeline, earlier) && blocks_default_stream(timeline, later)) ||
           (is_default(timeline, later) && blocks_default_stream(timeline, earlier));
}

/* Returns what later work must follow, to come after the work on both. */
static int joined(const struct timeline *timeline, int earlier, int later)
{
    return are_in_order(timeline, earlier, later) ? later
           : blocks_default_stream(timeline, earlier) && blocks_default_stream(timeline, later)
               ? BLOCKING_STREAMS
               : ANY_STREAMS;
}

struct latest {    /* on a call's thread, up to that call */
    int own;       /* the stream of the call's own work */
    int streams;   /* of the work since the last wait */
    int awaited;   /* of the work before that wait */
    uint32_t wait; /* see timeline_call; or 0 */
};

/* Returns an entry for each call, with `own`. Returns NULL if all work is on one stream. */
static struct latest *streams_of_calls(const struct timeline *timeline)
{
    g_autoptr(GHashTable) plain = g_hash_table_new(NULL, NULL);
    int last = NO_WORK;
    bool has_graphs = false;
    EACH (const struct work, work, timeline->work) {
        has_graphs |= work->is_in_graph;
        if (!work->is_in_graph && work->stream != last)
            g_hash_table_add(plain, AS_POINTER(last = work->stream));
    }
    if (g_hash_table_size(plain) + has_graphs < 2 || !timeline->calls->len)
        return NULL;
    struct latest *all = g_new0(struct latest, timeline->calls->len);
    for (guint i = 0; i < timeline->calls->len; i++)
        all[i].own = NO_WORK;
    EACH (const struct work, work, timeline->work) {
        int *own = work->call ? &all[work->call - timeline_call(timeline, 1)].own : NULL;
        if (own && (!work->is_in_graph || g_hash_table_contains(plain, AS_POINTER(work->stream))))
            *own = work->stream;
        else if (own && *own == NO_WORK)
            *own = GRAPH_STREAM;
    }
    return all;
}

/* The trace does not show which kernel reads what another wrote. So any work after a wait may
 * depend on any work before it, unless their streams order them. */
static void find_waits_between_streams(struct timeline *timeline)
{
    struct latest *all = streams_of_calls(timeline);
    for (guint i = 0; all && i < timeline->calls->len; i++) {
        const struct call *call = timeline_call(timeline, i + 1);
        const int own = all[i].own;
        struct latest now =
            call->distance ? all[i - call->distance] : (struct latest){0, NO_WORK, NO_WORK, 0};
        if (own != NO_WORK && now.wait && !are_in_order(timeline, now.awaited, own))
            timeline_call(timeline, now.wait)->orders_streams = true;
        if (own != NO_WORK)
            now.streams = joined(timeline, now.streams, own);
        if (call->kind == CALL_SYNC)
            now = (struct latest){0, NO_WORK, now.streams == NO_WORK ? now.awaited : now.streams,
                                  call->has_work ? 0 : i + 1};
        all[i] = now;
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

static void mark_followed(GPtrArray *unmarked, const struct call *call, uint64_t devices)
{
    for (guint i = unmarked->len; i-- > 0;) {
        struct waits *waits = unmarked->pdata[i];
        if (waits->last->end <= call->start && waits->devices & ~devices) {
            mark(waits);
            g_ptr_array_remove_index_fast(unmarked, i);
        }
    }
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
    g_autoptr(GPtrArray) unmarked = g_ptr_array_new(); /* of `threads`, those with waits */
    uint64_t used = 0;
    EACH (struct call, call, timeline->calls) {
        const uint64_t own = devices[call - calls];
        if (!call->has_work && call->kind != CALL_SYNC)
            continue;
        struct waits *waits = GROUP(struct waits, &threads, NULL, NULL, call->thread);
        if (call->has_work) {
            used |= own;
            mark_followed(unmarked, call, own);
            waits->is_followed = true;
        }
        if (call->kind != CALL_SYNC)
            continue;
        if (!waits->first)
            g_ptr_array_add(unmarked, waits);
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
    if (timeline->devices->len > 1 && timeline->calls->len)
        find_waits_between_devices(timeline);
}
