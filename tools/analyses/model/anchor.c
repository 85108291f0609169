#include "tools/analyses/model/anchor.h"

#include "tools/base/arrays.h"

#define KERNEL_SHARE 0.05 /* of all kernel time, for a kernel to mark the steps */
#define RANGE_SHARE 0.5   /* of that, or without kernels of steady state, for a range to */

struct kernel_name { /* keyed by site and name; or by site alone, to count its names */
    struct group_key key;
    int64_t number;
};

struct candidate {
    struct group_key key;
    const char *name;
    GArray *marks;
    double ns;
};

struct launch {
    int64_t host_time, time;
    int64_t before_ns; /* of all kernels launched before it */
};

struct groups kernel_names_new(void)
{
    return groups_new(sizeof(struct kernel_name));
}

struct group_key kernel_key(struct groups *names, const struct work *work)
{
    const struct site *site = work->call->site;
    struct kernel_name *name =
        groups_get(names, (struct group_key){site, work->shape->short_name, 1, 0});
    if (!name->number)
        name->number =
            ++((struct kernel_name *)groups_get(names, (struct group_key){.first = site}))->number;
    return (struct group_key){.first = site, .detail = name->number};
}

static void add_mark(struct groups *candidates, struct group_key key, const char *name,
                     struct mark mark, int64_t ns)
{
    struct candidate *candidate = groups_get(candidates, key);
    GArray *marks = candidate->marks = candidate->marks ? candidate->marks : ARRAY_OF(struct mark);
    /* All the kernels of one graph launch are one step. */
    if (!marks->len ||
        g_array_index(marks, struct mark, marks->len - 1).host_time != mark.host_time)
        g_array_append_val(marks, mark);
    candidate->name = name;
    candidate->ns += (double)ns;
}

/* In the host's order. The last only ends the list. */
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
    const struct launch *low = &g_array_index(launches, struct launch, 0);
    for (const struct launch *high = low + launches->len - 1; low < high;) {
        const struct launch *middle = low + (high - low) / 2;
        if (middle->host_time < host_time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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
            add_mark(all, (struct group_key){.second = range->name}, range->name,
                     (struct mark){has_kernels ? first->time : range->start, range->start,
                                   range->thread},
                     has_kernels ? end->before_ns - first->before_ns : range->end - range->start);
    }
    return (double)(has_kernels ? launch_from(launches, INT64_MAX)->before_ns
                                : timeline_steady_ns(timeline));
}

static double add_kernels(struct groups *all, const struct timeline *timeline)
{
    struct groups names = kernel_names_new();
    double total = 0;
    EACH (const struct work, work, timeline->work) {
        if (work->kind != WORK_KERNEL || !work->call)
            continue;
        add_mark(all, kernel_key(&names, work), work->shape->short_name,
                 (struct mark){work->start, work->call->start, work->call->thread},
                 work->end - work->start);
        total += timeline_is_steady(timeline, work->start) ? (double)(work->end - work->start) : 0;
    }
    groups_clear(&names);
    return total;
}

static void add_calls(struct groups *all, const struct timeline *timeline)
{
    g_autoptr(GHashTable) completing = g_hash_table_new(NULL, NULL);
    EACH (const struct message, message, timeline->messages)
        g_hash_table_add(completing, timeline_call(timeline, message->done));
    EACH (const struct call, call, timeline->calls)
        if (g_hash_table_contains(completing, call))
            add_mark(all, (struct group_key){call->site, call->function->name, 0, 0},
                     call->function->name, (struct mark){call->start, call->start, call->thread},
                     0);
}

/* `least_ns` is what a candidate needs to matter. */
static struct groups candidates_of(const struct timeline *timeline, enum anchor_kind kind,
                                   double *least_ns)
{
    struct groups all = groups_new(sizeof(struct candidate));
    *least_ns = kind == ANCHOR_RANGE    ? RANGE_SHARE * add_ranges(&all, timeline)
                : kind == ANCHOR_KERNEL ? KERNEL_SHARE * add_kernels(&all, timeline)
                                        : 0;
    if (kind == ANCHOR_CALL)
        add_calls(&all, timeline);
    return all;
}

static void candidates_clear(struct groups *all)
{
    EACH_POINTER (struct candidate, candidate, all->all)
        g_array_unref(candidate->marks);
    groups_clear(all);
}

/* A call's time is mostly waiting, which differs from run to run, so only its count decides. */
static bool is_better(const struct candidate *one, const struct candidate *other,
                      enum anchor_kind kind)
{
    if (one->marks->len == other->marks->len)
        return one->ns > other->ns;
    return (one->marks->len < other->marks->len) == (kind != ANCHOR_CALL);
}

void anchor_choose(const struct timeline *timeline, struct anchor *anchor)
{
    for (enum anchor_kind kind = ANCHOR_RANGE; !anchor->kind && kind <= ANCHOR_CALL; kind++) {
        double least_ns;
        struct groups all = candidates_of(timeline, kind, &least_ns);
        const struct candidate *best = NULL;
        EACH_POINTER (const struct candidate, candidate, all.all)
            if (candidate->marks->len >= STEPS_MIN && candidate->ns >= least_ns &&
                (!best || is_better(candidate, best, kind)))
                best = candidate;
        if (best)
            *anchor = (struct anchor){best->key, kind, best->name};
        candidates_clear(&all);
    }
}

struct window anchor_window(const struct timeline *timeline, const struct anchor *anchor,
                            int64_t *count)
{
    double least_ns;
    struct groups all = candidates_of(timeline, anchor->kind, &least_ns);
    const struct candidate *found = groups_find(&all, anchor->key);
    struct window best = {0};
    *count = found ? found->marks->len : 0;
    for (guint first = 1, last = 2; found && last < found->marks->len; last++) {
        const struct mark *marks = &g_array_index(found->marks, struct mark, 0);
        if (spans_within(&timeline->unknown, marks[last - 1].time, marks[last].time))
            first = last;
        if (last - first > best.steps)
            best = (struct window){marks[first], marks[last], last - first};
    }
    candidates_clear(&all);
    return best;
}
