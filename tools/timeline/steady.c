/* Decides where steady state lies, and which part before it is warm-up. */
#include "tools/import/kineto/source.h"
#include "tools/timeline/reader.h"
#include "tools/timeline/steps.h"

#define STEADY_LAUNCHES 3     /* A kernel that runs this often may belong to steady state. */
#define MINOR_SHARE 0.05      /* of the kernels' time or number */
#define MINOR_STEPS 2         /* So much work beside the loop is a trial run, or a check. */
#define BESIDE_LOOP_SHARE 0.1 /* So are a few launches with this share of the kernels' time. */
#define TRIED_KERNELS 8       /* So many that run before the loop and never in it are autotuning. */
#define VARIANTS_MIN 3
#define TRIAL_SHARE 0.25 /* of the rounds of a loop, that may be run before it as a warm-up */
#define STEPS_SHARE 0.8  /* of steady state, that the loop must cover for its steps to count */

struct kernel_use { /* keyed by name */
    struct group_key key;
    int64_t launches, ns, start, end;
};

/* Steady state may hold all kernels that repeat or take real time. A kernel's first launch also
 * loads it, which says nothing about the launches after it. */
static void cover_kernels(struct timeline *timeline, const struct all_series *all)
{
    SCOPED(groups) uses = {0};
    int64_t last_end = 0;
    EACH_POINTER (const struct event_series, series, all->groups.all) {
        last_end = MAX(last_end, series->end);
        if (!series->can_mark)
            continue;
        struct kernel_use *use = GROUP(struct kernel_use, &uses, series->key.second);
        if (!use->launches && series->call && series->call->kind == CALL_LAUNCH)
            series->call->kind = CALL_LOADING;
        use->start = use->launches ? use->start : series->start;
        use->launches += series->launches;
        use->ns += series->ns;
        use->end = MAX(use->end, series->end);
    }
    int64_t start = INT64_MAX;
    int64_t end = 0;
    EACH_POINTER (const struct kernel_use, use, uses.all)
        if (use->launches >= STEADY_LAUNCHES ||
            (double)use->ns >= MINOR_SHARE * (double)all->total.ns) {
            start = MIN(start, use->start);
            end = MAX(end, use->end);
        }
    /* If no kernel stands out, or there are only copies, it holds all work. */
    timeline->steady_start = end ? start : g_array_index(timeline->work, struct work, 0).start;
    timeline->steady_end = end ? end : last_end;
}

static void cover_mpi_calls(struct timeline *timeline)
{
    EACH (const struct call, call, timeline->calls) {
        if (call->kind != CALL_MPI)
            continue;
        bool is_of_session = call_is(call, FN_SESSION);
        if (!timeline->steady_start)
            timeline->steady_start =
                call_is(call, FN_INIT) || is_of_session ? call->end : call->start;
        int64_t end = call_is(call, FN_FINALIZE) || is_of_session ? call->start : call->end;
        timeline->steady_end = MAX(timeline->steady_start, end);
    }
}

static bool is_minor(struct amount part, const struct all_series *all, const struct loop *loop)
{
    const double few_steps = MINOR_STEPS / (double)(loop->marker->calls + MINOR_STEPS);
    return (double)part.ns <= MAX(BESIDE_LOOP_SHARE, few_steps) * (double)all->total.ns &&
           (double)part.count <= MAX(MINOR_SHARE, few_steps) * (double)all->total.count;
}

/* Autotuning tries variants of one operation, so a call path launches several of them. */
static bool follows_autotuning(const struct all_series *all, const struct loop *loop)
{
    SCOPED(groups) kept = {0};
    SCOPED(groups) sites = {0};
    const int64_t loop_ns = all->total.ns - loop->before.ns - loop->after.ns;
    EACH_POINTER (const struct event_series, series, all->groups.all)
        if (series->end > loop->warm_start)
            (void)GROUP(struct group_key, &kept, series->key.second, NULL, series->key.kind);
    int64_t tried = 0;
    bool has_variants = false;
    EACH_POINTER (const struct event_series, series, all->groups.all) {
        if (!series->can_mark ||
            groups_find(&kept, GROUP_KEY(series->key.second, NULL, series->key.kind)))
            continue;
        /* A benchmark also runs kernels one after the other, but it gives each a like share. */
        if (2 * series->ns > loop_ns)
            return false;
        tried++;
        has_variants |= ++GROUP(struct group_sum, &sites, series->key.first)->sum >= VARIANTS_MIN;
    }
    return tried >= TRIED_KERNELS && has_variants;
}

/* A benchmark calls its step a few times from another line before it starts the clock. True if
 * such rounds are all that comes before the loop. */
static bool follows_trial(const struct all_series *all, const struct loop *loop)
{
    const struct event_series *marker = loop->marker;
    int64_t rounds = 0;
    EACH_POINTER (const struct event_series, series, all->groups.all)
        if (series->end <= loop->start && series->call && marker->call &&
            marker->call->site->place.file && series->key.second == marker->key.second &&
            site_alone(series->call->site) == site_alone(marker->call->site))
            rounds += series->calls;
    const double share = (double)(rounds + MINOR_STEPS) / (double)(marker->calls + rounds);
    const bool is_all =
        (double)loop->before.count <= share * (double)all->total.count &&
        (double)loop->before.ns <= (share + BESIDE_LOOP_SHARE) * (double)all->total.ns;
    return is_all && rounds && (double)rounds <= TRIAL_SHARE * (double)marker->calls;
}

/* Leaves out what comes before and after the main loop, unless that is a phase of its own. */
static void narrow_to_loop(struct timeline *timeline, const struct all_series *all,
                           const struct loop *loop)
{
    const bool is_minor_before = is_minor(loop->before, all, loop);
    const bool is_warmed =
        follows_autotuning(all, loop) || (!is_minor_before && follows_trial(all, loop));
    if (is_warmed || is_minor_before) {
        timeline->steps.warm_up_ns =
            loop->warm_start - (is_warmed ? MIN(timeline->steady_start, loop->start) : loop->start);
        timeline->steps.warm_up_count =
            (loop->warm_up_rounds * loop->steps + loop->marker->calls / 2) / loop->marker->calls;
        timeline->steady_start = loop->warm_start;
    }
    if (is_minor(loop->after, all, loop))
        timeline->steady_end = loop->end;
}

/* Counts the steps that the PyTorch profiler has marked, of those that start GPU work. `*first`
 * gets the first call that does. */
static int64_t count_marked_steps(const struct timeline *timeline, const struct call **first)
{
    int64_t count = 0;
    EACH (const struct range, range, timeline->ranges) {
        if (!range->name || !g_str_has_prefix(range->name, KINETO_STEP_PREFIX))
            continue;
        guint number = array_lower_bound(timeline->calls, range->start) + 1;
        while (number < timeline->calls->len && !timeline_call(timeline, number)->has_work &&
               timeline_call(timeline, number)->start < range->end)
            number++;
        const struct call *call =
            number <= timeline->calls->len ? timeline_call(timeline, number) : NULL;
        if (call && call->has_work && call->start < range->end && !count++)
            *first = call;
    }
    return count;
}

static void set_steps(struct timeline *timeline, int64_t count, const struct call *marker)
{
    timeline->steps.count = count;
    timeline->steps.marker = marker ? (uint32_t)(marker - timeline_call(timeline, 1)) + 1 : 0;
}

/* A trace may have too few steps for their loop to be found. The loop that is found is then an
 * inner one, such as that over a model's layers, and marked steps take its place. */
void timeline_find_steady_state(struct timeline *timeline)
{
    SCOPED(all_series) all = series_of(timeline);
    if (timeline->work->len)
        cover_kernels(timeline, &all);
    else
        cover_mpi_calls(timeline);
    const struct loop loop = loop_of(timeline, &all);
    const struct call *first = NULL;
    const int64_t marked = count_marked_steps(timeline, &first);
    if (marked && (!loop.marker || loop.steps != marked)) {
        set_steps(timeline, marked > 1 ? marked : 0, first);
        return;
    }
    if (loop.marker && timeline->work->len)
        narrow_to_loop(timeline, &all, &loop);
    const int64_t loop_ns =
        MIN(loop.end, timeline->steady_end) - MAX(loop.start, timeline->steady_start);
    if (!loop.marker ||
        (double)loop_ns < STEPS_SHARE * (double)(timeline->steady_end - timeline->steady_start))
        return;
    set_steps(timeline, loop.steps - timeline->steps.warm_up_count, loop.marker->call);
}
