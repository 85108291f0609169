/* Goes through a process's calls in order, as the CUDA driver did, and gives each call and each
 * piece of work its node. */
#include "tools/base/arrays.h"
#include "tools/graph/links.h"

#define LAUNCH_LATENCY_NS 2000
#define WAKING_NS 20000    /* how long a call may take to return after its wait */
#define QUEUE_FULL_MIN 256 /* behind so many operations, a launch may have to wait */
#define QUEUE_WAIT_MIN_NS 8000
#define ENTRY_OVERHEAD_NS 400 /* of a call that waits; the rest comes after the wait */

struct stream {
    struct group_key key;
    enum stream_kind kind;
    int device;
    uint32_t tail;          /* the node that its next work must wait for */
    uint32_t barrier;       /* the default stream's tail, when it last waited for that */
    enum holder holder;     /* why the stream waits for `tail` */
    bool is_unsynchronized; /* its `tail` is not yet a part of its device's */
};

struct gpu {
    struct group_key key;
    uint32_t tail; /* of all its streams, as of the last synchronization */
    struct stream *legacy;
};

struct linker {
    struct links *links;
    struct graph *graph;
    struct timeline *timeline;
    struct groups streams, gpus;
    GHashTable *events;  /* nodes, by handle */
    GHashTable *threads; /* the last nodes of those that launch work or call MPI */
    int device;          /* of the latest work */
    uint32_t thread;     /* of the latest call */
    uint32_t last;       /* that thread's last node, which is newer than its entry in `threads` */
    bool is_worker;
    GArray *order;          /* see issue_order */
    guint issued, finished; /* how many pieces of work have been issued, and have finished */
    guint searched;         /* how far the work was searched for pieces without a call */
};

static double time_at(const struct linker *linker, int64_t time)
{
    return run_time(linker->links->run, linker->timeline->process, time);
}

static struct gpu *gpu_of(struct linker *linker, int device)
{
    return groups_get(&linker->gpus, (struct group_key){.kind = device});
}

static struct stream *stream_of(struct linker *linker, int id)
{
    struct stream *stream = groups_find(&linker->streams, (struct group_key){.kind = id});
    if (!stream) {
        stream = groups_get(&linker->streams, (struct group_key){.kind = id});
        stream->kind = timeline_stream_kind(linker->timeline, id);
        stream->device = linker->device;
    }
    return stream;
}

static void hold(struct linker *linker, struct stream *stream, uint32_t node, enum holder holder)
{
    if (TIME(linker->graph, node) > TIME(linker->graph, stream->tail))
        stream->holder = holder;
    stream->tail = graph_join(linker->graph, stream->tail, node);
}

/* The default stream and the blocking streams of a device wait for each other. */
static uint32_t tail_of(struct linker *linker, struct stream *stream)
{
    if (linker->streams.all->len == 1 && stream->kind != STREAM_DEFAULT)
        return stream->tail;
    struct gpu *gpu = gpu_of(linker, stream->device);
    if (stream->kind == STREAM_DEFAULT) {
        gpu->legacy = stream;
        EACH_POINTER (struct stream, other, linker->streams.all)
            if (other->kind == STREAM_BLOCKING && other->device == stream->device &&
                other->tail > stream->barrier)
                hold(linker, stream, other->tail, HELD_BY_DEFAULT_STREAM);
        stream->barrier = linker->graph->count - 1;
    } else if (stream->kind == STREAM_BLOCKING && gpu->legacy &&
               gpu->legacy->tail != stream->barrier) {
        stream->barrier = gpu->legacy->tail;
        hold(linker, stream, stream->barrier, HELD_BY_DEFAULT_STREAM);
    }
    return stream->tail;
}

static uint32_t tail_of_device(struct linker *linker)
{
    if (linker->streams.all->len == 1)
        return ((struct stream *)linker->streams.all->pdata[0])->tail;
    struct gpu *gpu = gpu_of(linker, linker->device);
    EACH_POINTER (struct stream, stream, linker->streams.all) {
        if (stream->is_unsynchronized && stream->device == linker->device) {
            gpu->tail = graph_join(linker->graph, gpu->tail, stream->tail);
            stream->is_unsynchronized = false;
        }
    }
    return gpu->tail;
}

static void discount(struct linker *linker, uint32_t node, enum change change, double overhead_ns)
{
    if (overhead_ns > 0)
        remedy_edit(&linker->links->overhead, node, change, -overhead_ns);
}

static void add_work(struct linker *linker, struct work *work)
{
    const struct call *call = work->call;
    const struct calibration *costs = &linker->timeline->calibration;
    bool is_kernel = work_has_shape(work);
    linker->device = work->device;
    struct stream *stream = stream_of(linker, work->stream);
    stream->device = work->device;
    uint32_t tail = tail_of(linker, stream);
    struct activity activity = {.name = is_kernel ? work->shape->short_name : NULL,
                                .site = call ? call->site : site_unknown(),
                                .role = ROLE_WORK,
                                .kind = work->kind,
                                .is_steady = timeline_is_steady(linker->timeline, work->start) &&
                                             !work->is_hidden && !(call && call->is_doubtful),
                                .ends_run = true,
                                .overhead_ns =
                                    work->is_in_graph ? 0 : (uint16_t)costs->work_overhead_ns};
    uint32_t launch = call ? call->node : ORIGIN;
    double end = time_at(linker, work->end);
    work->node = graph_add(linker->graph, activity, launch, LAUNCH_LATENCY_NS,
                           end - time_at(linker, work->start), end);
    graph_set_lane(linker->graph, (struct lane){work->device, work->stream, 0});
    graph_depend(linker->graph, work->node, tail, SPACING_NS);
    if (work->kind == WORK_KERNEL)
        discount(linker, work->node, ADD_OWN,
                 costs->paging_overhead_share *
                     (double)spans_within(&linker->timeline->faulting, work->start, work->end));
    if (TIME(linker->graph, tail) > TIME(linker->graph, launch))
        work->holder = (uint8_t)stream->holder;
    stream->tail = work->node;
    stream->holder = HELD_BY_NOTHING;
    stream->is_unsynchronized = true;
}

/* Work whose launch was not recorded takes its turn by its start. */
static void add_unlaunched_work(struct linker *linker, int64_t before)
{
    GArray *all = linker->timeline->work;
    for (; linker->order->len < all->len && linker->searched < all->len; linker->searched++) {
        struct work *work = &g_array_index(all, struct work, linker->searched);
        if (work->start >= before)
            return;
        if (!work->call)
            add_work(linker, work);
    }
}

/* Makes the call wait for a node, unless that node ended after the call. */
static void wait_for(struct linker *linker, const struct call *call, uint32_t node)
{
    if (call->waits && TIME(linker->graph, node) <= TIME(linker->graph, call->node + 1) + WAKING_NS)
        graph_depend(linker->graph, call->node + 1, node, 0);
}

static void add_sync(struct linker *linker, const struct call *call, const struct sync *sync)
{
    uint32_t event =
        (uint32_t)AS_NUMBER(g_hash_table_lookup(linker->events, AS_POINTER(sync->event)));
    struct stream *stream = sync->stream >= 0 ? stream_of(linker, sync->stream) : NULL;
    if (sync->kind == SYNC_DEVICE)
        wait_for(linker, call, tail_of_device(linker));
    else if (sync->kind == SYNC_EVENT)
        wait_for(linker, call, event);
    else if (stream && sync->kind == SYNC_STREAM)
        wait_for(linker, call, tail_of(linker, stream));
    else if (stream && sync->kind == SYNC_EVENT_RECORD)
        g_hash_table_insert(linker->events, AS_POINTER(sync->event),
                            AS_POINTER(tail_of(linker, stream)));
    else if (stream && sync->kind == SYNC_STREAM_WAIT_EVENT)
        hold(linker, stream, event, HELD_BY_EVENT);
}

/* Some calls wait for the GPU implicitly: loading a kernel, freeing, or a launch into a full queue.
 * Returns the work that this call seems to have waited for, or ORIGIN. */
static uint32_t implicit_wait(struct linker *linker, const struct call *call)
{
    const GArray *all = linker->timeline->work;
    while (linker->finished < all->len &&
           g_array_index(all, struct work, linker->finished).end <= call->end)
        linker->finished++;
    const struct work *last =
        linker->finished ? &g_array_index(all, struct work, linker->finished - 1) : NULL;
    int64_t ns = call->end - call->start;
    bool is_queued = linker->issued >= linker->finished + QUEUE_FULL_MIN && ns > QUEUE_WAIT_MIN_NS;
    bool may_wait = ns > WAKING_NS && call->kind != CALL_LAUNCH && !call->has_work;
    return last && last->end > call->start && call->kind != CALL_MPI && call->kind != CALL_SYNC &&
                   (is_queued || may_wait || call->kind == CALL_LOADING)
               ? last->node
               : ORIGIN;
}

static uint32_t last_node(const struct call *call)
{
    return call ? call->node + call->waits : ORIGIN;
}

static void switch_thread(struct linker *linker, uint32_t thread)
{
    gpointer last = NULL;
    if (linker->is_worker)
        g_hash_table_insert(linker->threads, AS_POINTER(linker->thread), AS_POINTER(linker->last));
    linker->is_worker =
        g_hash_table_lookup_extended(linker->threads, AS_POINTER(thread), NULL, &last);
    linker->thread = thread;
    linker->last = (uint32_t)AS_NUMBER(last);
}

/* True for a call such as the copy of the result, which the host may begin while the last kernels
 * still run. */
static bool outlasts_steady_state(const struct timeline *timeline, const struct call *call)
{
    return call->kind != CALL_MPI && call->end > timeline->steady_end + WAKING_NS;
}

static void add_call(struct linker *linker, struct call *call)
{
    struct timeline *timeline = linker->timeline;
    const struct call *before = call_before(call);
    const int64_t overhead_ns = timeline_overhead_ns(timeline, call);
    if (call->thread != linker->thread || !linker->last)
        switch_thread(linker, call->thread);
    call->waits |= call->kind == CALL_SYNC || (call->kind == CALL_COPY && call->blocks) ||
                   call_is(call, FN_INIT | FN_FINALIZE);
    struct activity activity = {
        .name = call->function->name,
        .site = call->site,
        .from =
            before && call->stretch == STRETCH_HOST_WORK && !call->hides_work ? before->site : NULL,
        .role = ROLE_CALL,
        .kind = call->kind,
        .stretch = call->hides_work ? STRETCH_UNKNOWN : call->stretch,
        .is_steady = timeline_is_steady(timeline, call->start - call_is(call, FN_FINALIZE)) &&
                     !call->is_doubtful && !call->is_hidden,
        .ends_run = linker->is_worker,
        .is_acc = call->directive != DIRECTIVE_NONE,
        .overhead_ns = (uint16_t)MIN(overhead_ns, call->waits ? ENTRY_OVERHEAD_NS : overhead_ns)};
    double start = time_at(linker, call->start);
    double end = time_at(linker, call->end);
    double own = call->waits ? MIN(end - start, activity.overhead_ns) : end - start;
    call->node =
        graph_add(linker->graph, activity, last_node(before), G_MAXDOUBLE, own, start + own);
    graph_set_lane(linker->graph, (struct lane){-1, -1, call->thread});
    activity = (struct activity){call->function->name,
                                 call->site,
                                 NULL,
                                 ROLE_RETURN,
                                 call->kind,
                                 STRETCH_SHORT,
                                 activity.is_steady && !call_is(call, FN_FINALIZE) &&
                                     !outlasts_steady_state(timeline, call),
                                 activity.ends_run,
                                 activity.is_acc,
                                 (uint16_t)(overhead_ns - activity.overhead_ns)};
    if (call->waits) {
        graph_add(linker->graph, activity, call->node, 0, 0, end);
        graph_set_lane(linker->graph, (struct lane){-1, -1, call->thread});
    }
    if (before && before->thread != call->thread)
        graph_depend(linker->graph, call->node, linker->last, 0);
    linker->last = last_node(call);
    if (before && (timeline->hashing.items || timeline->paging.items))
        discount(linker, call->node, ADD_LEAD,
                 (double)spans_within(&timeline->hashing, before->end, call->start) +
                     timeline->calibration.paging_overhead_share *
                         (double)spans_within(&timeline->paging, before->end, call->start));
}

static int by_call(gconstpointer a, gconstpointer b, gpointer all)
{
    const struct work *left = (const struct work *)all + *(const uint32_t *)a;
    const struct work *right = (const struct work *)all + *(const uint32_t *)b;
    return COMPARE((uintptr_t)left->call, (uintptr_t)right->call);
}

/* The indices of the work that has a call, in the order of the calls. */
static GArray *issue_order(const GArray *all)
{
    GArray *order = ARRAY_OF(uint32_t);
    const struct call *last = NULL;
    bool is_sorted = true;
    for (uint32_t i = 0; i < all->len; i++) {
        const struct call *call = g_array_index(all, struct work, i).call;
        if (call) {
            is_sorted &= !last || call >= last;
            last = call;
            g_array_append_val(order, i);
        }
    }
    if (!is_sorted)
        g_array_sort_with_data(order, by_call, all->data);
    return order;
}

static struct work *issued_work(const struct linker *linker, guint number)
{
    return number < linker->order->len
               ? &g_array_index(linker->timeline->work, struct work,
                                g_array_index(linker->order, uint32_t, number))
               : NULL;
}

/* An OpenACC runtime passes a kernel its arguments in a blocking copy, which takes its turn behind
 * what is queued. */
static bool waits_to_pass_arguments(const struct linker *linker, const struct call *call)
{
    const struct work *own = issued_work(linker, linker->issued);
    return own && own->call == call && work_passes_arguments(own) && !call_is(call, FN_ASYNC) &&
           own->end <= call->end + WAKING_NS && linker->issued &&
           issued_work(linker, linker->issued - 1)->end > call->start;
}

/* Adds the work of one call. A CUDA graph ends when all its branches have ended, on whichever of
 * their streams it was launched. */
static void add_all_work(struct linker *linker, const struct call *call, bool passes_arguments)
{
    const guint first = linker->issued;
    struct work *last = NULL;
    for (struct work *work; (work = issued_work(linker, linker->issued)) && work->call == call;
         linker->issued++) {
        add_unlaunched_work(linker, work->start);
        add_work(linker, work);
        last = last && last->end > work->end ? last : work;
    }
    for (guint i = first; last && linker->issued > first + 1 && i < linker->issued; i++)
        stream_of(linker, issued_work(linker, i)->stream)->tail = last->node;
    /* A pageable copy to the GPU returns a little before it ends. */
    if (last && last->kind == WORK_COPY && (call->blocks || passes_arguments) &&
        call->kind != CALL_MPI && call->waits)
        graph_depend(linker->graph, call->node + 1, last->node, 0);
}

static void link_calls(struct linker *linker)
{
    const struct timeline *timeline = linker->timeline;
    const struct sync *syncs = (const struct sync *)(void *)timeline->syncs->data;
    guint next_sync = 0;
    for (guint index = 0; index < timeline->calls->len; index++) {
        struct call *call = &g_array_index(timeline->calls, struct call, index);
        bool frees = call->waits && call->kind != CALL_MPI;
        add_unlaunched_work(linker, call->end);
        uint32_t implicit = implicit_wait(linker, call);
        bool passes_arguments = waits_to_pass_arguments(linker, call);
        call->waits |= implicit != ORIGIN || passes_arguments;
        add_call(linker, call);
        wait_for(linker, call, frees ? tail_of_device(linker) : implicit);
        add_all_work(linker, call, passes_arguments);
        for (; next_sync < timeline->syncs->len && syncs[next_sync].call == index; next_sync++)
            add_sync(linker, call, &syncs[next_sync]);
    }
}

void streams_link(struct links *part, struct timeline *timeline)
{
    struct linker linker = {part,
                            part->graph,
                            timeline,
                            groups_new(sizeof(struct stream)),
                            groups_new(sizeof(struct gpu)),
                            g_hash_table_new(NULL, NULL),
                            .threads = g_hash_table_new(NULL, NULL)};
    const struct call *known = NULL;
    EACH (const struct call, call, timeline->calls) {
        if ((call->has_work || call->kind == CALL_MPI) &&
            !(known && known->thread == call->thread)) {
            g_hash_table_insert(linker.threads, AS_POINTER(call->thread), NULL);
            known = call;
        }
    }
    linker.order = issue_order(timeline->work);
    link_calls(&linker);
    g_array_unref(linker.order);
    groups_clear(&linker.streams);
    groups_clear(&linker.gpus);
    g_hash_table_destroy(linker.events);
    g_hash_table_destroy(linker.threads);
}
