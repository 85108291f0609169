#include "tools/analyses/model/step.h"

#define KERNEL_SHARE 0.05 /* of all kernel time, that a marker kernel must have */
#define RANGE_SHARE 0.5   /* of all kernel time, or else of steady state, for a marker range */

struct event { /* an event that could be the marker */
    struct group_key key;
    const char *name;
    GArray *occurrences;
    double ns;
};

struct launch {
    int64_t host_time, time;
    int64_t before_ns; /* of all kernels launched before it */
};

struct group_key kernel_key(struct groups *names, const struct work *work)
{
    const struct site *site = work->call->site;
    struct group_sum *number = GROUP(struct group_sum, names, site, work->shape->short_name, 1);
    if (!number->sum)
        number->sum = ++GROUP(struct group_sum, names, site)->sum;
    return GROUP_KEY(site, NULL, 0, (int64_t)number->sum);
}

static void add_occurrence(struct groups *candidates, struct group_key key, const char *name,
                           struct occurrence occurrence, int64_t ns)
{
    struct event *candidate = groups_add(candidates, key, sizeof *candidate);
    const GArray *occurrences = candidate->occurrences;
    /* All the kernels of one graph launch are one step. */
    if (!occurrences ||
        g_array_index(occurrences, struct occurrence, occurrences->len - 1).host_time !=
            occurrence.host_time)
        ARRAY_ADD(candidate->occurrences, occurrence);
    candidate->name = name;
    candidate->ns += (double)ns;
}

/* Returns the launches in the host's order, with a sentinel at the end. */
static GArray *launches_of(const struct timeline *timeline)
{
    GArray *launches = ARRAY_OF(struct launch);
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_KERNEL && work->call)
            g_array_append_val(launches, ((struct launch){work->call->start, work->start,
                                                          work->end - work->start}));
    g_array_append_val(launches, ((struct launch){INT64_MAX, 0, 0}));
    g_array_sort(launches, by_int64);
    int64_t total = 0;
    EACH (struct launch, launch, launches) {
        total += launch->before_ns;
        launch->before_ns = total - launch->before_ns;
    }
    return launches;
}

static const struct launch *launch_from(const GArray *launches, int64_t host_time)
{
    return &g_array_index(launches, struct launch, array_lower_bound(launches, host_time));
}

/* The host may be far ahead of the GPU, so a range stands for the kernels that it launches. Returns
 * the time that all ranges could hold. */
static double add_ranges(struct groups *all, const struct timeline *timeline)
{
    g_autoptr(GArray) launches = launches_of(timeline);
    const bool has_kernels = launches->len > 1;
    EACH (const struct range, range, timeline->ranges) {
        const struct launch *first = launch_from(launches, range->start);
        const struct launch *end = launch_from(launches, range->end);
        if (!has_kernels || first < end)
            add_occurrence(all, GROUP_KEY(NULL, range->name), range->name,
                           (struct occurrence){has_kernels ? first->time : range->start,
                                               range->start, range->thread},
                           has_kernels ? end->before_ns - first->before_ns
                                       : range->end - range->start);
    }
    return (double)(has_kernels ? launch_from(launches, INT64_MAX)->before_ns
                                : timeline_steady_ns(timeline));
}

static double add_kernels(struct groups *all, const struct timeline *timeline)
{
    SCOPED(groups) names = {0};
    double total = 0;
    EACH (const struct work, work, timeline->work) {
        if (work->kind != WORK_KERNEL || !work->call)
            continue;
        add_occurrence(all, kernel_key(&names, work), work->shape->short_name,
                       (struct occurrence){work->start, work->call->start, work->call->thread},
                       work->end - work->start);
        total += timeline_is_steady(timeline, work->start) ? (double)(work->end - work->start) : 0;
    }
    return total;
}

static void add_calls(struct groups *all, const struct timeline *timeline)
{
    g_autoptr(GHashTable) completing = g_hash_table_new(NULL, NULL);
    EACH (const struct message, message, timeline->messages)
        g_hash_table_add(completing, timeline_call(timeline, message->done));
    EACH (const struct call, call, timeline->calls)
        if (g_hash_table_contains(completing, call))
            add_occurrence(all, GROUP_KEY(call->site, call->function->name), call->function->name,
                           (struct occurrence){call->start, call->start, call->thread}, 0);
}

/* Sets `least_ns` to the time that a candidate must have. */
static struct groups candidates_of(const struct timeline *timeline, enum marker_kind kind,
                                   double *least_ns)
{
    struct groups all = {0};
    *least_ns = kind == MARKER_RANGE    ? RANGE_SHARE * add_ranges(&all, timeline)
                : kind == MARKER_KERNEL ? KERNEL_SHARE * add_kernels(&all, timeline)
                                        : 0;
    if (kind == MARKER_CALL)
        add_calls(&all, timeline);
    return all;
}

static void candidates_clear(struct groups *all)
{
    EACH_POINTER (struct event, candidate, all->all)
        g_array_unref(candidate->occurrences);
    groups_clear(all);
}

/* An MPI call's time is mostly waiting, which differs between runs, so only its count decides. */
static bool is_better(const struct event *one, const struct event *other, enum marker_kind kind)
{
    if (one->occurrences->len == other->occurrences->len)
        return one->ns > other->ns;
    return (one->occurrences->len < other->occurrences->len) == (kind != MARKER_CALL);
}

void marker_choose(const struct timeline *timeline, struct marker *marker)
{
    for (enum marker_kind kind = MARKER_RANGE; !marker->kind && kind <= MARKER_CALL; kind++) {
        double least_ns;
        struct groups all = candidates_of(timeline, kind, &least_ns);
        const struct event *best = NULL;
        EACH_POINTER (const struct event, candidate, all.all)
            if (candidate->occurrences->len >= STEPS_MIN && candidate->ns >= least_ns &&
                (!best || is_better(candidate, best, kind)))
                best = candidate;
        if (best)
            *marker = (struct marker){best->key, kind, best->name};
        candidates_clear(&all);
    }
}

struct window marker_window(const struct timeline *timeline, const struct marker *marker,
                            int64_t *count)
{
    double least_ns;
    struct groups all = candidates_of(timeline, marker->kind, &least_ns);
    const struct event *found = groups_find(&all, marker->key);
    struct window best = {0};
    *count = found ? found->occurrences->len : 0;
    for (guint first = 1, last = 2; found && last < found->occurrences->len; last++) {
        const struct occurrence *occurrences =
            &g_array_index(found->occurrences, struct occurrence, 0);
        if (spans_within(&timeline->unknown, occurrences[last - 1].time, occurrences[last].time))
            first = last;
        if (last - first > best.steps)
            best = (struct window){occurrences[first], occurrences[last], last - first};
    }
    candidates_clear(&all);
    return best;
}
