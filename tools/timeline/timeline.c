/* Makes and frees a timeline, and looks things up in it. */
#include "tools/timeline/reader.h"

#define PYTHON_FACTOR 3.5 /* measured with tests/bench/pytorch.py on an H100 */
#define INTERPRETER_MIN_NS 4000

struct timeline *timeline_new(struct db *db, const struct process *process)
{
    struct timeline *timeline = g_new(struct timeline, 1);
    *timeline = (struct timeline){.process = process,
                                  .db = db,
                                  .copies = groups_new(sizeof(struct shared_copy)),
                                  .work = ARRAY_OF(struct work),
                                  .calls = ARRAY_OF(struct call),
                                  .host_functions = ARRAY_OF(struct work),
                                  .unseen = ARRAY_OF(struct work),
                                  .syncs = ARRAY_OF(struct sync),
                                  .frees = ARRAY_OF(struct allocation),
                                  .messages = ARRAY_OF(struct message),
                                  .nccl_ops = ARRAY_OF(struct nccl_op),
                                  .ranges = ARRAY_OF(struct range),
                                  .samples = ARRAY_OF(struct host_sample),
                                  .waits = ARRAY_OF(struct host_wait),
                                  .devices = ARRAY_OF(struct device),
                                  .streams = g_hash_table_new(NULL, NULL),
                                  .calibration = calibration_defaults()};
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    EACH (struct device, device, timeline->devices) {
        spans_clear(&device->kernels);
        spans_clear(&device->unseen);
        spans_clear(&device->prefetching);
        g_clear_pointer(&device->shared, shared_gpu_release);
    }
    groups_clear(&timeline->copies);
    GArray *arrays[] = {timeline->work,    timeline->calls,    timeline->syncs,
                        timeline->frees,   timeline->messages, timeline->ranges,
                        timeline->samples, timeline->devices,  timeline->host_functions,
                        timeline->unseen,  timeline->waits,    timeline->nccl_ops};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    spans_clear(&timeline->unrecorded);
    spans_clear(&timeline->hidden);
    spans_clear(&timeline->unknown);
    spans_clear(&timeline->hashing);
    spans_clear(&timeline->paging);
    spans_clear(&timeline->faulting);
    spans_clear(&timeline->in_host_functions);
    g_hash_table_destroy(timeline->streams);
    g_free(timeline);
}

union stream_entry {
    struct stream_facts facts;
    gpointer value;
};
_Static_assert(sizeof(struct stream_facts) == sizeof(gpointer), "the table stores it as a pointer");

void timeline_add_stream(struct timeline *timeline, int stream, struct stream_facts facts)
{
    facts.is_known = true;
    g_hash_table_insert(timeline->streams, AS_POINTER(stream), (union stream_entry){facts}.value);
}

struct stream_facts timeline_stream(const struct timeline *timeline, int stream)
{
    const union stream_entry entry = {
        .value = g_hash_table_lookup(timeline->streams, AS_POINTER(stream))};
    return entry.facts.is_known ? entry.facts : (struct stream_facts){.device = DEVICE_UNKNOWN};
}

guint work_count_before(const GArray *work, int64_t time)
{
    guint low = 0;
    for (guint high = work->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(work, struct work, middle).start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct work *timeline_host_function_before(const struct timeline *timeline, int64_t time)
{
    const guint count = work_count_before(timeline->host_functions, time);
    return count ? &g_array_index(timeline->host_functions, struct work, count - 1) : NULL;
}

/* The calibration launches in a tight loop. A launch from Python also has its frames read, and the
 * interpreter has pushed CUPTI's data and ours out of the caches. A library that launches many
 * kernels for one operator leaves no time for that in between. */
static double launch_overhead_ns(const struct calibration *costs, const struct call *call)
{
    const struct call *before = call_before(call);
    const bool is_cold = costs->has_measured_overhead && call->site->framework && before &&
                         call->start - before->end >= INTERPRETER_MIN_NS;
    return costs->launch_overhead_ns * (is_cold ? PYTHON_FACTOR : 1);
}

int64_t timeline_overhead_ns(const struct timeline *timeline, const struct call *call)
{
    const struct calibration *costs = &timeline->calibration;
    if (call->kind == CALL_MPI)
        return (int64_t)costs->mpi_overhead_ns;
    if (call->has_work || call->has_host_function)
        return (int64_t)(call->blocks ? costs->blocking_copy_overhead_ns
                                      : launch_overhead_ns(costs, call));
    return (int64_t)(call->kind == CALL_SYNC ? costs->sync_overhead_ns : costs->call_overhead_ns);
}

struct device *timeline_device(const struct timeline *timeline, int ordinal)
{
    EACH (struct device, device, timeline->devices)
        if (device->ordinal == ordinal)
            return device;
    return NULL;
}

struct thread_time { /* how struct range, host_sample and host_wait begin */
    int64_t time;
    uint32_t thread;
} __attribute__((may_alias));

int by_thread_and_time(gconstpointer a, gconstpointer b)
{
    const struct thread_time *left = a;
    const struct thread_time *right = b;
    return left->thread != right->thread ? COMPARE(left->thread, right->thread)
                                         : COMPARE(left->time, right->time);
}

/* Counts the ranges or samples that sort before this time of this thread. */
static guint count_before(GArray *events, uint32_t thread, int64_t time)
{
    const size_t size = g_array_get_element_size(events);
    guint low = 0;
    for (guint high = events->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (by_thread_and_time(events->data + middle * size, &(struct thread_time){time, thread}) <
            0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

guint timeline_samples(const struct timeline *timeline, uint32_t thread, int64_t start, int64_t end,
                       const struct host_sample **first)
{
    guint from = count_before(timeline->samples, thread, start);
    guint to = count_before(timeline->samples, thread, end);
    *first = to > from ? &g_array_index(timeline->samples, struct host_sample, from) : NULL;
    return to > from ? to - from : 0;
}

guint timeline_waits(const struct timeline *timeline, uint32_t thread, int64_t start, int64_t end,
                     const struct host_wait **first)
{
    guint from = count_before(timeline->waits, thread, start);
    guint to = count_before(timeline->waits, thread, end);
    *first = to > from ? &g_array_index(timeline->waits, struct host_wait, from) : NULL;
    return to > from ? to - from : 0;
}

const char *timeline_range_at(const struct timeline *timeline, uint32_t thread, int64_t time)
{
    const struct range *ranges = (const struct range *)(void *)timeline->ranges->data;
    const int low = (int)count_before(timeline->ranges, thread, time + 1);
    for (int at = low - 1; at >= 0 && ranges[at].thread == thread; at = ranges[at].parent)
        if (ranges[at].end > time)
            return ranges[at].name;
    return NULL;
}
