#include "tools/graph/queues.h"

#include "tools/base/arrays.h"

struct stream {
    struct group_key key;
    enum stream_kind kind;
    int device;
    uint32_t green_context;
    uint32_t tail;      /* the node that its next work must wait for */
    uint32_t barrier;   /* the default stream's tail, when it last waited for that */
    uint32_t fences[2]; /* those of its device and its green context, when it last passed them */
    enum holder holder; /* why the stream waits for `tail` */
    bool is_unsynchronized; /* its `tail` is not yet a part of its device's */
};

struct context { /* a device, or a green context */
    struct group_key key;
    uint32_t tail;  /* of all its streams, as of the last synchronization */
    uint32_t fence; /* what the later work of all its streams must wait for */
    struct stream *legacy;
};

struct queues queues_new(struct graph *graph, const struct timeline *timeline)
{
    return (struct queues){graph, timeline, groups_new(sizeof(struct stream)),
                           groups_new(sizeof(struct context)),
                           .events = g_hash_table_new(NULL, NULL)};
}

void queues_clear(struct queues *queues)
{
    groups_clear(&queues->streams);
    groups_clear(&queues->contexts);
    g_hash_table_destroy(queues->events);
}

static struct context *context_of(struct queues *queues, int device, uint32_t green_context)
{
    return groups_get(&queues->contexts, (struct group_key){.kind = green_context ? 0 : device,
                                                            .detail = green_context});
}

static struct stream *stream_of(struct queues *queues, int id)
{
    struct stream *stream = groups_find(&queues->streams, (struct group_key){.kind = id});
    if (!stream) {
        const struct stream_facts facts = timeline_stream(queues->timeline, id);
        stream = groups_get(&queues->streams, (struct group_key){.kind = id});
        stream->kind = facts.kind;
        stream->device = facts.device == DEVICE_UNKNOWN ? queues->device : facts.device;
        stream->green_context = facts.green_context;
    }
    return stream;
}

static void hold(struct queues *queues, struct stream *stream, uint32_t node, enum holder holder)
{
    if (TIME(queues->graph, node) > TIME(queues->graph, stream->tail))
        stream->holder = holder;
    stream->tail = graph_join(queues->graph, stream->tail, node);
}

/* The default stream and the blocking streams of a device wait for each other. */
static uint32_t tail_of(struct queues *queues, struct stream *stream)
{
    if (queues->streams.all->len == 1 && stream->kind != STREAM_DEFAULT)
        return stream->tail;
    struct context *gpu = context_of(queues, stream->device, 0);
    if (stream->kind == STREAM_DEFAULT) {
        gpu->legacy = stream;
        EACH_POINTER (struct stream, other, queues->streams.all)
            if (other->kind == STREAM_BLOCKING && other->device == stream->device &&
                other->tail > stream->barrier)
                hold(queues, stream, other->tail, HELD_BY_DEFAULT_STREAM);
        stream->barrier = queues->graph->count - 1;
    } else if (stream->kind == STREAM_BLOCKING && gpu->legacy &&
               gpu->legacy->tail != stream->barrier) {
        stream->barrier = gpu->legacy->tail;
        hold(queues, stream, stream->barrier, HELD_BY_DEFAULT_STREAM);
    }
    return stream->tail;
}

static bool has_ended(const struct queues *queues, uint32_t node, double time)
{
    return TIME(queues->graph, node) <= time + WAKING_NS;
}

/* Joins the streams of a device that had ended by `time`. One that ended later was not waited for,
 * as when it belongs to another context. */
static uint32_t tail_of_device(struct queues *queues, int device, double time)
{
    if (queues->streams.all->len == 1) {
        const struct stream *only = queues->streams.all->pdata[0];
        return only->device == device && has_ended(queues, only->tail, time) ? only->tail : ORIGIN;
    }
    struct context *gpu = context_of(queues, device, 0);
    EACH_POINTER (struct stream, stream, queues->streams.all) {
        if (stream->is_unsynchronized && stream->device == device &&
            has_ended(queues, stream->tail, time)) {
            gpu->tail = graph_join(queues->graph, gpu->tail, stream->tail);
            stream->is_unsynchronized = false;
        }
    }
    return has_ended(queues, gpu->tail, time) ? gpu->tail : ORIGIN;
}

static uint32_t tail_of_devices(struct queues *queues, int wanted, double time)
{
    if (wanted >= 0)
        return tail_of_device(queues, wanted, time);
    uint32_t tail = ORIGIN;
    EACH (const struct device, device, queues->timeline->devices)
        tail = graph_join(queues->graph, tail, tail_of_device(queues, device->ordinal, time));
    return tail;
}

/* Older traces do not name the device of a wait. It is the one whose work ended last during the
 * call. If no work ended then, it may be any of those that had finished. */
static int infer_device(const struct queues *queues, double start, double end)
{
    int device = DEVICE_ALL;
    double latest = start;
    if (queues->timeline->devices->len < 2)
        return device;
    EACH_POINTER (const struct stream, stream, queues->streams.all) {
        const double time = TIME(queues->graph, stream->tail);
        if (stream->is_unsynchronized && time > latest && time <= end) {
            latest = time;
            device = stream->device;
        }
    }
    return device;
}

/* A copy between devices that is not asynchronous comes after all earlier work of both devices, and
 * before all their later work. */
static bool fences_devices(const struct work *work)
{
    return work_is_peer_copy(work) && work->call && !work->is_in_graph &&
           !call_is(work->call, FN_ASYNC) && work->call->kind != CALL_MPI;
}

static void pass_fence(struct queues *queues, struct stream *stream, bool of_green_context,
                       double start)
{
    const uint32_t fence =
        context_of(queues, stream->device, of_green_context ? stream->green_context : 0)->fence;
    if (fence != stream->fences[of_green_context] && has_ended(queues, fence, start)) {
        stream->fences[of_green_context] = fence;
        hold(queues, stream, fence, HELD_BY_EVENT);
    }
}

uint32_t queues_tail_before(struct queues *queues, const struct work *work, double start,
                            enum holder *holder)
{
    if (work->device != DEVICE_UNKNOWN)
        queues->device = work->device;
    struct stream *stream = stream_of(queues, work->stream);
    if (work->kind != WORK_HOST_FUNCTION)
        stream->device = work->device;
    if (queues->has_fences) {
        pass_fence(queues, stream, false, start);
        pass_fence(queues, stream, true, start);
    }
    if (fences_devices(work)) {
        hold(queues, stream, tail_of_devices(queues, work->device, start), HELD_BY_EVENT);
        hold(queues, stream, tail_of_devices(queues, work->peer, start), HELD_BY_EVENT);
    }
    const uint32_t tail = tail_of(queues, stream);
    *holder = stream->holder;
    return tail;
}

static void add_fence(struct queues *queues, struct context *context, uint32_t node)
{
    context->fence = graph_join(queues->graph, context->fence, node);
    queues->has_fences = true;
}

void queues_append(struct queues *queues, const struct work *work)
{
    struct stream *stream = stream_of(queues, work->stream);
    stream->tail = work->node;
    stream->holder = HELD_BY_NOTHING;
    stream->is_unsynchronized = true;
    if (fences_devices(work))
        EACH (const struct device, device, queues->timeline->devices)
            if (work->peer == DEVICE_ALL || device->ordinal == work->peer ||
                device->ordinal == work->device)
                add_fence(queues, context_of(queues, device->ordinal, 0), work->node);
}

void queues_set_tail(struct queues *queues, int stream, uint32_t node)
{
    stream_of(queues, stream)->tail = node;
}

static uint32_t tail_of_context(struct queues *queues, const struct sync *sync)
{
    uint32_t tail = ORIGIN;
    EACH_POINTER (const struct stream, stream, queues->streams.all)
        if (sync->green_context ? stream->green_context == sync->green_context
                                : stream->device == sync->device)
            tail = graph_join(queues->graph, tail, stream->tail);
    return tail;
}

uint32_t queues_sync(struct queues *queues, const struct sync *sync, double start, double end)
{
    gpointer handle = AS_POINTER(sync->event);
    const uint32_t event = (uint32_t)AS_NUMBER(g_hash_table_lookup(queues->events, handle));
    struct stream *stream = sync->stream >= 0 ? stream_of(queues, sync->stream) : NULL;
    if (sync->kind == SYNC_DEVICE)
        return tail_of_devices(
            queues,
            sync->device == DEVICE_UNKNOWN ? infer_device(queues, start, end) : sync->device, end);
    if (sync->kind == SYNC_EVENT)
        return event;
    if (stream && sync->kind == SYNC_STREAM)
        return tail_of(queues, stream);
    if (stream && sync->kind == SYNC_EVENT_RECORD)
        g_hash_table_insert(queues->events, handle, AS_POINTER(tail_of(queues, stream)));
    else if (stream && sync->kind == SYNC_STREAM_WAIT_EVENT)
        hold(queues, stream, event, HELD_BY_EVENT);
    else if (sync->kind == SYNC_CONTEXT_EVENT_RECORD)
        g_hash_table_insert(queues->events, handle, AS_POINTER(tail_of_context(queues, sync)));
    else if (sync->kind == SYNC_CONTEXT_WAIT_EVENT)
        add_fence(queues, context_of(queues, sync->device, sync->green_context), event);
    return ORIGIN;
}
