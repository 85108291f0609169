#include "tools/timeline/steps.h"

#define COMPUTING_SHARE 0.05 /* of later kernel time, from which first steps may compute much */
#define SLOW_FACTOR 2        /* A step is slow if it takes so many times as long as others. */
#define FEW_STEPS 20 /* To leave out more than one step in so many, they must be very slow. */
#define VERY_SLOW_FACTOR 5
#define FIRST_STEPS 3 /* that count as warm-up if they are slow, whatever the reason */
#define MEDIAN_SAMPLES 1001

struct event {
    struct group_key key;
    struct call *call;
    int64_t start, end, ns;
    bool can_mark;
    struct host_sides host;
};

static guint event_count(const struct timeline *timeline)
{
    return timeline->work->len ? timeline->work->len : timeline->calls->len;
}

/* Returns false for a call that belongs to no series. */
static inline bool event_at(const struct timeline *timeline, guint index, struct event *event)
{
    if (timeline->work->len) {
        const struct work *work = &g_array_index(timeline->work, struct work, index);
        *event = (struct event){series_key(work),
                                work->call,
                                work->start,
                                work->end,
                                work->end - work->start,
                                .can_mark = work_has_shape(work) && work->shape};
        return true;
    }
    struct call *call = &g_array_index(timeline->calls, struct call, index);
    const bool has_next = index + 1 < timeline->calls->len && call[1].thread == call->thread;
    const struct host_sides host = {host_ns_before(timeline, call),
                                    has_next ? host_ns_before(timeline, call + 1) : 0};
    *event =
        (struct event){GROUP_KEY(call->site, call->function->name), call, call->start, call->end,
                       host.before_ns + call->end - call->start,    true, host};
    return call->kind == CALL_MPI && !call_is(call, FN_INIT | FN_FINALIZE | FN_SESSION);
}

struct all_series series_of(const struct timeline *timeline)
{
    struct all_series all = {groups_new(sizeof(struct event_series)), {0}};
    for (guint i = 0, count = event_count(timeline); i < count; i++) {
        struct event event;
        if (!event_at(timeline, i, &event))
            continue;
        struct event_series *series = groups_get(&all.groups, event.key);
        if (!series->launches++) {
            series->call = event.call;
            series->can_mark = event.can_mark;
            series->start = event.start;
            series->before = all.total;
        }
        if (!event.call || event.call != series->latest) {
            const int64_t distance = all.total.count - series->through.count;
            series->even_calls += series->calls++ > 1 && distance == series->distance;
            series->distance = distance;
            if (series->calls > 1 && all.total.ns - series->through.ns > series->pause_ns) {
                series->pause_ns = all.total.ns - series->through.ns;
                series->pause_after = series->calls - 1;
            }
        }
        series->latest = event.call;
        series->ns += event.ns;
        host_sides_add(&series->host, event.host);
        series->trailing_ns = event.host.after_ns;
        series->end = MAX(series->end, event.end);
        all.total.count += event.can_mark;
        all.total.ns += event.can_mark ? event.ns : 0;
        series->through = all.total;
    }
    return all;
}

/* A step may begin with uploads and end with downloads. */
static void add_copies(struct loop *loop, const struct all_series *all)
{
    const int64_t period = period_of(loop->marker) * (loop->marker->calls / loop->steps);
    const int64_t start = loop->start;
    const int64_t end = loop->end;
    EACH_POINTER (const struct event_series, series, all->groups.all)
        if (!series->can_mark && series->calls >= loop->steps && series->end > start + period &&
            series->start < end - period) {
            if (series->start >= start - SLACK_STEPS * period)
                loop->start = MIN(loop->start, series->start);
            if (series->end <= end + SLACK_STEPS * period)
                loop->end = MAX(loop->end, series->end);
        }
}

/* Returns when each step begins. The marker may stand anywhere in its step. The end of the loop
 * shows how many events of a step follow it. */
static GArray *starts_of(const struct timeline *timeline, const struct loop *loop)
{
    GArray *starts = ARRAY_OF(int64_t); /* at first, the indices of the marker's events */
    const struct call *latest = NULL;
    struct event event;
    int64_t end = 0;
    for (guint i = 0, count = event_count(timeline); i < count; i++) {
        if (!event_at(timeline, i, &event))
            continue;
        end = event.start < loop->end ? i + 1 : end;
        if (memcmp(&event.key, &loop->marker->key, sizeof event.key) == 0 &&
            (!event.call || event.call != latest)) {
            g_array_append_val(starts, (int64_t){i});
            latest = event.call;
        }
    }
    int64_t *all = &g_array_index(starts, int64_t, 0);
    const guint last = starts->len - 1;
    const int64_t lead = MAX(0, all[last] - all[last - 1] - (end - all[last]));
    for (guint step = last; step > 0; step--) {
        event_at(timeline, (guint)MAX(all[step] - lead, all[step - 1] + 1), &event);
        all[step] = event.start;
    }
    all[0] = loop->start;
    return starts;
}

struct step_times {
    const struct timeline *timeline;
    const int64_t *starts; /* one more than there are whole steps */
    guint count;
};

static int64_t step_ns(const struct step_times *steps, guint step)
{
    const int64_t *start = &steps->starts[step];
    return timeline_recorded_ns(steps->timeline, start[0], start[1]);
}

static int64_t median_ns(const struct step_times *steps)
{
    g_autoptr(GArray) lengths = ARRAY_OF(int64_t);
    for (guint step = 0; step < steps->count; step += 1 + steps->count / MEDIAN_SAMPLES)
        g_array_append_val(lengths, (int64_t){step_ns(steps, step)});
    return array_median(lengths);
}

/* True if the first steps are slow for the work that their kernels do, as on a shrinking grid. */
static bool compute_much(const struct step_times *steps, guint count)
{
    const struct timeline *timeline = steps->timeline;
    double first_ns = 0;
    double later_ns = 0;
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_KERNEL && work->start >= steps->starts[0] &&
            !spans_within(&timeline->faulting, work->start, work->end))
            *(work->start < steps->starts[count] ? &first_ns : &later_ns) +=
                (double)(work->end - work->start);
    return first_ns >
           later_ns * MAX(COMPUTING_SHARE, VERY_SLOW_FACTOR * (double)count / steps->count);
}

/* Counts the steps up to the last of the first few that is far slower than any after it. Output
 * that starts with the first step is not, since it comes again. */
static guint slow_first_steps(const struct step_times *steps)
{
    int64_t longest = 0;
    for (guint step = steps->count; step-- > 0;) {
        const int factor = (step + 1) * FEW_STEPS <= steps->count ? SLOW_FACTOR : VERY_SLOW_FACTOR;
        if (step < FIRST_STEPS && steps->count - step >= STEPS_MIN &&
            step_ns(steps, step) > factor * longest)
            return compute_much(steps, step + 1) ? 0 : step + 1;
        longest = MAX(longest, step_ns(steps, step));
    }
    return 0;
}

/* Counts the steps up to the last slow one that loads device code. Loading, with the host code
 * before it that may have compiled it, must have cost more than those steps have achieved. */
static guint loading_steps(const struct step_times *steps)
{
    const int64_t usual_ns = median_ns(steps);
    int64_t loading_ns = 0;
    guint step = 0;
    guint warm_up = 0;
    EACH (const struct call, call, steps->timeline->calls) {
        if (call->kind != CALL_LOADING || !call->distance || call->start < steps->starts[warm_up])
            continue;
        while (step < steps->count && steps->starts[step + 1] < call->start)
            step++;
        loading_ns += call->end - MAX(call_before(call)->end, steps->starts[warm_up]);
        if (steps->count - step >= STEPS_MIN && step_ns(steps, step) > SLOW_FACTOR * usual_ns &&
            loading_ns > (step + 1 - warm_up) * usual_ns) {
            warm_up = step + 1;
            loading_ns = 0;
        }
    }
    return warm_up;
}

struct loop loop_of(const struct timeline *timeline, const struct all_series *all)
{
    g_autoptr(GPtrArray) members = loop_members(all);
    struct loop loop = {.marker = loop_marker(members, all)};
    if (!loop.marker)
        return loop;
    const struct event_series *first = members->pdata[0];
    const struct event_series *last = first;
    EACH_POINTER (const struct event_series, series, members) {
        last = series->through.count > last->through.count ? series : last;
        loop.end = MAX(loop.end, series->end);
    }
    loop.start = first->start;
    loop.before = first->before;
    loop.after =
        (struct amount){all->total.count - last->through.count, all->total.ns - last->through.ns};
    loop.steps = outer_loop_steps(timeline, &loop);
    add_copies(&loop, all);
    g_autoptr(GArray) times = starts_of(timeline, &loop);
    const struct step_times steps = {timeline, &g_array_index(times, int64_t, 0), times->len - 1};
    const guint slow = slow_first_steps(&steps);
    const guint loading = loading_steps(&steps);
    loop.warm_up_rounds = MAX(slow, loading);
    loop.warm_start = loop.warm_up_rounds ? steps.starts[loop.warm_up_rounds] : loop.start;
    return loop;
}
