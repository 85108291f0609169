#include "tools/analyses/model/step.h"

#include "tools/base/errors.h"

struct sums { /* of a part, over a window */
    struct part part;
    GArray *durations; /* of calls that may include waiting */
};

static struct sums *add_part(struct groups *parts, struct group_key key, double ns,
                             double hidden_ns)
{
    struct sums *sums = groups_add(parts, key, sizeof *sums);
    sums->part.name = key.second;
    sums->part.count++;
    sums->part.ns += ns;
    sums->part.hidden += hidden_ns;
    return sums;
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

/* Collects the times of the window's kernels. Returns the factor by which to shorten each kernel,
 * so that kernels that overlap share their time. */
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

/* A blocking copy costs its whole call, except for the time in which it waits for kernels. */
static double cost_of(const struct timeline *timeline, const struct work *work,
                      const struct spans *kernels)
{
    const struct call *call = work->call;
    int64_t blocked = call->end - call->start - timeline_overhead_ns(timeline, call) -
                      spans_within(kernels, call->start, call->end);
    return (double)MAX(work->end - work->start,
                       copy_crosses_link(work) && call->blocks ? blocked : 0);
}

static void sum_work(struct groups *parts, const struct timeline *timeline,
                     const struct window *window, struct spans *kernels)
{
    const double share = find_kernels(kernels, timeline, window);
    SCOPED(groups) names = {0};
    EACH (const struct work, work, timeline->work) {
        if (!work->call)
            continue;
        const bool has_shape = work_has_shape(work);
        struct group_key key = work->kind == WORK_KERNEL
                                   ? kernel_key(&names, work)
                                   : GROUP_KEY(work->call->site, work->call->function->name);
        if (!is_launched_in(work, window))
            continue;
        key.kind = is_on_device(work)             ? PART_KERNEL
                   : has_shape                    ? PART_COLLECTIVE
                   : work->direction == COPY_HTOD ? PART_UPLOAD
                                                  : PART_DOWNLOAD;
        struct sums *sums = key.kind == PART_KERNEL
                                ? add_part(parts, key, share * cost_of(timeline, work, kernels), 0)
                                : add_part(parts, key, cost_of(timeline, work, kernels),
                                           (double)spans_within(kernels, work->start, work->end));
        sums->part.name = has_shape ? work->shape->short_name : work->call->function->name;
        if (work->kind == WORK_COPY)
            sums->part.amount += (double)work->copy->bytes;
        else if (work->kind == WORK_KERNEL)
            sums->part.amount += shape_blocks(work->shape) * shape_block_threads(work->shape);
    }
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

/* Returns the number of ranks that the process sends to. */
static int sum_traffic(struct groups *traffic, const struct timeline *timeline,
                       const struct window *window)
{
    g_autoptr(GHashTable) peers = g_hash_table_new(NULL, NULL);
    EACH (const struct message, message, timeline->messages) {
        const struct call *done = timeline_call(timeline, message->done);
        if (!is_within(done, window) || (message->kind != POST_COLLECTIVE && message->peer < 0))
            continue;
        struct traffic *own = GROUP(struct traffic, traffic, done);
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
    SCOPED(groups) traffic = {0};
    const int peers = sum_traffic(&traffic, timeline, window);
    struct sums *host = GROUP(struct sums, parts, NULL, NULL, PART_HOST);
    int64_t since = window->first.host_time;
    EACH (const struct call, call, timeline->calls) {
        if (!is_within(call, window))
            continue;
        const double ns =
            (double)MAX(call->end - call->start - timeline_overhead_ns(timeline, call), 0);
        const struct traffic *own = groups_find(&traffic, GROUP_KEY(call));
        host->part.ns += (double)MAX(call->start - since, 0);
        host->part.hidden += (double)spans_within(kernels, since, call->start);
        since = MAX(since, call->end);
        if (own) {
            struct group_key key = {call->site, call->function->name,
                                    own->is_collective ? PART_COLLECTIVE : PART_MESSAGE, 0};
            struct sums *sums =
                add_part(parts, key, ns, (double)spans_within(kernels, call->start, call->end));
            sums->part.amount += MAX(own->bytes[0], own->bytes[1]);
            ARRAY_ADD(sums->durations, ns);
        } else if (!call->blocks && call->kind != CALL_SYNC) {
            struct sums *sums = add_part(parts, GROUP_KEY(NULL, NULL, PART_CALLS), ns, 0);
            ARRAY_ADD(sums->durations, ns);
        }
    }
    host->part.ns += (double)MAX(window->last.host_time - since, 0);
    host->part.hidden += (double)spans_within(kernels, since, window->last.host_time);
    host->part.count = (double)window->steps;
    return peers;
}

/* A call's time includes its wait for a late partner or for a full queue. The quicker calls have no
 * such wait, so the median or the lower quartile stands for all. */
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
    struct part *known = groups_add(&step->parts, part.key, sizeof *known);
    bool is_mpi = part_is_mpi(part.key.kind);
    if (!known->count || (is_mpi ? part.amount > known->amount ||
                                       (part.amount == known->amount && part.ns < known->ns)
                                 : part.ns > known->ns))
        *known = part;
}

static void visit(void *state, const struct batch *batch)
{
    struct step *step = state;
    const struct timeline *timeline = batch->timeline;
    int64_t count;
    marker_choose(timeline, step->marker);
    const struct window window = marker_window(timeline, step->marker, &count);
    if (window.steps < STEPS_MIN - 2)
        return;
    SCOPED(groups) parts = {0};
    SCOPED(spans) kernels = {0};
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
}

static void finish(void *state, struct analysis_results *results)
{
    struct step *step = state;
    const char *command = run_leader(step->run)->command;
    EACH (const struct process, process, step->run->processes)
        step->spans_hosts |= process->host != run_leader(step->run)->host;
    if (!step->steps && step->inherits_marker)
        fail(&results->error,
             "`%s` does not repeat %s %d times, as the largest run does; record all runs from "
             "one build, with the same options but for the size",
             command, step->marker->name, STEPS_MIN);
    else if (!step->steps)
        fail(&results->error,
             "`%s` repeats no kernel, NVTX range or MPI call %d times; record more steps, or "
             "put an NVTX range round each",
             command, STEPS_MIN);
}

struct analysis_instance step_analysis(struct step *step, const struct run *run,
                                       struct marker *marker)
{
    static const struct analysis analysis = {"step",        SUBJECT_SUMMARY, INPUT_TIMELINE,
                                             DETAIL_TABLES, .visit = visit,  .finish = finish};
    *step = (struct step){run, marker, marker->kind, MAX(run_leader(run)->world_size, 1),
                          .parts = groups_new(sizeof(struct part))};
    return (struct analysis_instance){&analysis, step};
}
