#include "tools/analysis/model/anchor.h"

#include "tools/arrays.h"

#define KERNEL_SHARE 0.05 /* of all kernel time, for a kernel to mark the steps */
#define RANGE_SHARE 0.5   /* of the longest repeated range's time, likewise */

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
                     struct mark mark, int64_t end)
{
    struct candidate *candidate = groups_get(candidates, key);
    GArray *marks = candidate->marks = candidate->marks ? candidate->marks : ARRAY_OF(struct mark);
    /* All the kernels of one graph launch are one step. */
    if (!marks->len ||
        g_array_index(marks, struct mark, marks->len - 1).host_time != mark.host_time)
        g_array_append_val(marks, mark);
    candidate->name = name;
    candidate->ns += (double)(end - mark.time);
}

static struct groups candidates_of(const struct timeline *timeline, enum anchor_kind kind)
{
    struct groups all = groups_new(sizeof(struct candidate));
    struct groups names = kernel_names_new();
    EACH (const struct work, work, timeline->work)
        if (kind == ANCHOR_KERNEL && work->kind == WORK_KERNEL && work->call)
            add_mark(&all, kernel_key(&names, work), work->shape->short_name,
                     (struct mark){work->start, work->call->start, work->call->thread}, work->end);
    EACH (const struct range, range, timeline->ranges)
        if (kind == ANCHOR_RANGE)
            add_mark(&all, (struct group_key){.second = range->name}, range->name,
                     (struct mark){range->start, range->start, range->thread}, range->end);
    EACH (const struct call, call, timeline->calls)
        if (kind == ANCHOR_CALL && call->kind == CALL_MPI)
            add_mark(&all, (struct group_key){call->site, call->name, 0, 0}, call->name,
                     (struct mark){call->start, call->start, call->thread}, call->end);
    groups_clear(&names);
    return all;
}

static void candidates_clear(struct groups *all)
{
    EACH_POINTER (struct candidate, candidate, all->all)
        g_array_unref(candidate->marks);
    groups_clear(all);
}

static const struct candidate *best_of(const struct groups *all, enum anchor_kind kind)
{
    const struct candidate *best = NULL;
    double least_ns = 0;
    EACH_POINTER (const struct candidate, candidate, all->all) {
        if (candidate->marks->len >= STEPS_LEAST && kind == ANCHOR_RANGE)
            least_ns = MAX(least_ns, RANGE_SHARE * candidate->ns);
        else if (candidate->marks->len >= STEPS_LEAST)
            least_ns += KERNEL_SHARE * candidate->ns;
    }
    EACH_POINTER (const struct candidate, candidate, all->all) {
        guint count = candidate->marks->len;
        if (count >= STEPS_LEAST && candidate->ns >= least_ns &&
            (!best || count < best->marks->len ||
             (count == best->marks->len && candidate->ns > best->ns)))
            best = candidate;
    }
    return best;
}

void anchor_choose(const struct timeline *timeline, struct anchor *anchor)
{
    for (enum anchor_kind kind = ANCHOR_KERNEL; !anchor->kind && kind <= ANCHOR_CALL; kind++) {
        struct groups all = candidates_of(timeline, kind);
        const struct candidate *best = best_of(&all, kind);
        if (best)
            *anchor = (struct anchor){best->key, kind, best->name};
        candidates_clear(&all);
    }
}

struct window anchor_window(const struct timeline *timeline, const struct anchor *anchor,
                            int64_t *count)
{
    struct groups all = candidates_of(timeline, anchor->kind);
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
