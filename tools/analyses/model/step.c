#include "tools/analyses/model/step.h"

#include "tools/base/arrays.h"
#include "tools/base/errors.h"

struct sums { /* of a part, over a window */
    struct part part;
    GArray *durations; /* of calls that may include waiting */
};

static struct sums *add_part(struct groups *parts, struct group_key key, double ns,
                             double hidden_ns)
{
    struct sums *sums = groups_get(parts, key);
    sums->part.name = key.second;
    sums->part.count++;
    sums->part.ns += ns;
    sums->part.hidden += hidden_ns;
    return sums;
}

static void keep_duration(struct sums *sums, double ns)
{
    sums->durations = g_array_append_val(sums->durations ? sums->durations : ARRAY_OF(double), ns);
}

static bool is_on_device(const struct work *work)
{
    return work->kind != WORK_COMMUNICATION && !copy_crosses_link(work);
}

/* Work belongs to the step that launches it. What MPI launches is part of its call. */
static bool is_launched_in(const struct work *work, const struct window *window)
{
    const struct call *call = work->call;
    return call && call->kind != CALL_MPI && call->start >= window->first.host_time &&
           call->start < window->last.host_time;
}

/* Returns by how much to shorten each, so that kernels that run side by side share their time. */
static double find_kernels(struct spans *kernels, const struct timeline *timeline,
                           const struct window *window)
{
    double total = 0;
    EACH (const struct work, work, timeline->work) {
        if (is_launched_in(work, window) && is_on_device(work)) {
            spans_add(kernels, work->start, work->end);
            total += (double)(work->end - work->start);
        }
    }
    spans_seal(kernels);
    return total > 0 ? (double)spans_within(kernels, 0, INT64_MAX) / total : 1;
}

/* A blocking copy costs its whole call, but for the wait for kernels. */
static double cost_of(const struct work *work, const struct spans *kernels)
{
    const struct call *call = work->call;
    int64_t blocked = call->end - call->start - call_overhead_ns(call) -
                      spans_within(kernels, call->start, call->end);
    return (double)MAX(work->end - work->start,
                       copy_crosses_link(work) && call->blocks ? blocked : 0);
}

static void sum_work(struct groups *parts, const struct timeline *timeline,
                     const struct window *window, struct spans *kernels)
{
    const double share = find_kernels(kernels, timeline, window);
    struct groups names = kernel_names_new();
    EACH (const struct work, work, timeline->work) {
        if (!work->call)
            continue;
        const bool has_shape = work_has_shape(work);
        struct group_key key =
            work->kind == WORK_KERNEL
                ? kernel_key(&names, work)
                : (struct group_key){work->call->site, work->call->function->name, 0, 0};
        if (!is_launched_in(work, window))
            continue;
        key.kind = is_on_device(work)             ? PART_KERNEL
                   : has_shape                    ? PART_COLLECTIVE
                   : work->direction == COPY_HTOD ? PART_UPLOAD
                                                  : PART_DOWNLOAD;
        struct sums *sums = key.kind == PART_KERNEL
                                ? add_part(parts, key, share * cost_of(work, kernels), 0)
                                : add_part(parts, key, cost_of(work, kernels),
                                           (double)spans_within(kernels, work->start, work->end));
        sums->part.name = has_shape ? work->shape->short_name : work->call->function->name;
        if (work->kind == WORK_COPY)
            sums->part.amount += (double)work->copy->bytes;
        else if (work->kind == WORK_KERNEL)
            sums->part.amount += shape_blocks(work->shape) * shape_block_threads(work->shape);
    }
    groups_clear(&names);
}

static bool is_within(const struct call *call, const struct window *window)
{
    return call && call->thread == window->first.thread && call->start >= window->first.host_time &&
           call->start < window->last.host_time;
}

struct traffic { /* keyed by the call that completes it */
    struct group_key key;
    double bytes[2]; /* sent or contributed, and received */
    bool is_collective;
};

/* Returns to how many ranks it sends. */
static int sum_traffic(struct groups *traffic, const struct timeline *timeline,
                       const struct window *window)
{
    g_autoptr(GHashTable) peers = g_hash_table_new(NULL, NULL);
    EACH (const struct message, message, timeline->messages) {
        const struct call *done = timeline_call(timeline, message->done);
        if (!is_within(done, window) || (message->kind != POST_COLLECTIVE && message->peer < 0))
            continue;
        struct traffic *own = groups_get(traffic, (struct group_key){.first = done});
        own->bytes[message->kind == POST_RECV] += (double)MAX(message->bytes, 0);
        own->is_collective |= message->kind == POST_COLLECTIVE;
        if (message->kind == POST_SEND)
            g_hash_table_add(peers, AS_POINTER(message->peer + 1));
    }
    return (int)g_hash_table_size(peers);
}

static int sum_calls(struct groups *parts, const struct timeline *timeline,
                     const struct window *window, const struct spans *kernels)
{
    struct groups traffic = groups_new(sizeof(struct traffic));
    const int peers = sum_traffic(&traffic, timeline, window);
    struct sums *host = groups_get(parts, (struct group_key){.kind = PART_HOST});
    int64_t since = window->first.host_time;
    EACH (const struct call, call, timeline->calls) {
        if (!is_within(call, window))
            continue;
        const double ns = (double)MAX(call->end - call->start - call_overhead_ns(call), 0);
        const struct traffic *own = groups_find(&traffic, (struct group_key){.first = call});
        host->part.ns += (double)MAX(call->start - since, 0);
        host->part.hidden += (double)spans_within(kernels, since, call->start);
        since = MAX(since, call->end);
        if (own) {
            struct group_key key = {call->site, call->function->name,
                                    own->is_collective ? PART_COLLECTIVE : PART_MESSAGE, 0};
            struct sums *sums =
                add_part(parts, key, ns, (double)spans_within(kernels, call->start, call->end));
            sums->part.amount += MAX(own->bytes[0], own->bytes[1]);
            keep_duration(sums, ns);
        } else if (!call->blocks && call->kind != CALL_SYNC) {
            keep_duration(add_part(parts, (struct group_key){.kind = PART_CALLS}, ns, 0), ns);
        }
    }
    host->part.ns += (double)MAX(window->last.host_time - since, 0);
    host->part.hidden += (double)spans_within(kernels, since, window->last.host_time);
    host->part.count = (double)window->steps;
    groups_clear(&traffic);
    return peers;
}

/* A call's time includes its wait for a late partner or a full queue, which the quick ones lack. */
static struct part part_of_step(struct sums *sums, int64_t steps)
{
    struct part part = sums->part;
    part.hidden = part.ns > 0 ? MIN(part.hidden / part.ns, 1) : 0;
    if (sums->durations) {
        g_array_sort(sums->durations, by_double);
        part.ns = part.count *
                  g_array_index(sums->durations, double,
                                sums->durations->len / (part.key.kind == PART_CALLS ? 2 : 4));
        g_array_unref(sums->durations);
    }
    part.count /= (double)steps;
    part.ns /= (double)steps;
    part.amount /= (double)steps;
    return part;
}

/* The rank that waits least for the others shows best what a transfer takes. */
static void merge_part(struct step *step, struct part part)
{
    struct part *known = groups_get(&step->parts, part.key);
    bool is_mpi = part_is_mpi(part.key.kind);
    if (!known->count || (is_mpi ? part.amount > known->amount ||
                                       (part.amount == known->amount && part.ns < known->ns)
                                 : part.ns > known->ns))
        *known = part;
}

static void observe_process(struct step *step, const struct timeline *timeline,
                            const struct anchor *anchor)
{
    int64_t count;
    const struct window window = anchor_window(timeline, anchor, &count);
    if (window.steps < STEPS_MIN - 2)
        return;
    struct groups parts = groups_new(sizeof(struct sums));
    struct spans kernels = {0};
    sum_work(&parts, timeline, &window, &kernels);
    const int peers = sum_calls(&parts, timeline, &window, &kernels);
    EACH_POINTER (struct sums, sums, parts.all)
        merge_part(step, part_of_step(sums, window.steps));
    step->peers = MAX(step->peers, peers);
    step->steps = MAX(step->steps, count);
    step->ns = MAX(step->ns, (double)(window.last.time - window.first.time) / (double)window.steps);
    EACH (const struct device, device, timeline->devices) {
        step->shares_gpus |= device->shared != NULL;
        step->device = device->name;
        step->link_rate = device->link_bandwidth;
        step->copy_rate = BANDWIDTH_EFFICIENCY * device->memory_bandwidth;
    }
    spans_clear(&kernels);
    groups_clear(&parts);
}

bool step_observe(struct step *step, const struct run *run, struct anchor *anchor, GError **error)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    struct sharing *sharing = sharing_new(run);
    const bool had_anchor = anchor->kind;
    bool ok = true;
    *step = (struct step){run, MAX(run_leader(run)->world_size, 1),
                          .parts = groups_new(sizeof(struct part))};
    EACH (const struct process, process, run->processes) {
        struct db *db = db_open(process->file);
        struct timeline *timeline = timeline_read(db, process, sharing);
        anchor_choose(timeline, anchor);
        observe_process(step, timeline, anchor);
        timeline_free(timeline);
        ok = db_close(db, ok ? error : NULL) && ok;
        g_hash_table_add(hosts, (gpointer)process->host);
    }
    sharing_free(sharing);
    step->hosts = (int)g_hash_table_size(hosts);
    if (ok && !step->steps && had_anchor)
        return fail(
            error,
            "`%s` does not repeat %s %d times, as the largest run does; record all runs from "
            "one build, with the same options but for the size",
            run_leader(run)->command, anchor->name, STEPS_MIN);
    if (ok && !step->steps)
        return fail(
            error,
            "`%s` repeats no kernel, NVTX range or MPI call %d times; record more steps, or "
            "put an NVTX range round each",
            run_leader(run)->command, STEPS_MIN);
    return ok;
}
