/* Looks for a loop around the marker's. A step may launch its kernels several times, as for each
 * slice of a grid, each layer of a model or each iteration of a solver. The time from one call of
 * the marker to the next is a *round*. */
#include "tools/timeline/steps.h"

#define ROUNDS_MIN 2       /* in the average step of an outer loop */
#define IN_PLACE_SHARE 0.8 /* of the long rounds must be at the same place in their step */

struct repeats { /* keyed by the name of an NVTX range, or by the site of an MPI call */
    struct group_key key;
    int64_t count, ns, start;
};

/* Counts the outermost NVTX range that repeats, holds most of the loop, and fits the marker.
 * Returns 0 if there is none. */
static int64_t count_ranges(const struct timeline *timeline, const struct event_series *marker)
{
    if (!marker->call || !marker->latest)
        return 0;
    const int64_t start = marker->call->start;
    const int64_t end = marker->latest->start;
    SCOPED(groups) names = {0};
    EACH (const struct range, range, timeline->ranges)
        if (range->end > start && range->start <= end &&
            2 * timeline_recorded_ns(timeline, range->start, range->end) >=
                range->end - range->start) {
            struct repeats *repeats = GROUP(struct repeats, &names, range->name);
            repeats->count++;
            repeats->ns +=
                timeline_recorded_ns(timeline, MAX(range->start, start), MIN(range->end, end));
        }
    int64_t fewest = 0;
    EACH_POINTER (const struct repeats, repeats, names.all)
        if (repeats->count >= STEPS_MIN &&
            2 * repeats->ns > timeline_recorded_ns(timeline, start, end) &&
            marker->calls % repeats->count == 0 && (!fewest || repeats->count < fewest))
            fewest = repeats->count;
    return fewest;
}

/* Counts the most frequent MPI call that goes on through the loop. Ranks seldom go several steps
 * without one. */
static int64_t count_messages(const struct timeline *timeline, const struct loop *loop)
{
    SCOPED(groups) sites = {0};
    int64_t most = 0;
    EACH (const struct call, call, timeline->calls) {
        if (call->kind != CALL_MPI)
            continue;
        struct repeats *repeats = GROUP(struct repeats, &sites, call->site);
        repeats->start = repeats->count++ ? repeats->start : MAX(call->start, loop->start);
        if (2 * (MIN(call->end, loop->end) - repeats->start) > loop->end - loop->start)
            most = MAX(most, repeats->count);
    }
    return most;
}

/* The places between the rounds at which a series or a wait occurs. Each place is given by how many
 * calls of the marker come before it. */
struct occurrences {
    struct group_key key;
    int64_t count, first, last, sum;
    bool is_upload;
};

static void occur(struct occurrences *occurrences, int64_t place)
{
    if (occurrences->count && place == occurrences->last)
        return;
    if (!occurrences->count++)
        occurrences->first = place;
    occurrences->last = place;
    occurrences->sum += place;
}

/* Returns when each call of the marker starts on the GPU. */
static GArray *place_series(struct groups *all, const struct timeline *timeline,
                            const struct event_series *marker)
{
    GArray *starts = ARRAY_OF(int64_t);
    const struct call *latest = NULL;
    EACH (const struct work, work, timeline->work) {
        const struct group_key key = series_key(work);
        if (memcmp(&key, &marker->key, sizeof key) != 0) {
            struct occurrences *series = groups_add(all, key, sizeof *series);
            series->is_upload |= work->kind == WORK_COPY && work->direction == COPY_HTOD;
            occur(series, starts->len);
        } else if (!work->call || work->call != latest) {
            g_array_append_val(starts, work->start);
            latest = work->call;
        }
    }
    return starts;
}

static void place_waits(struct groups *all, const struct timeline *timeline, const GArray *starts)
{
    guint place = 0;
    EACH (const struct call, call, timeline->calls) {
        if (call->kind != CALL_SYNC)
            continue;
        while (place < starts->len && g_array_index(starts, int64_t, place) < call->end)
            place++;
        occur(GROUP(struct occurrences, all, call->site, call->function), place);
    }
}

/* Counts the steps of the innermost loop that encloses the rounds. Some work opens each such step,
 * also the first. Other work or a wait closes it, also the last. What a program does now and then,
 * such as output, comes at only one side. A round that uploads its own input is a step itself, as
 * a batch is within an epoch. Returns 0 if there is no such loop. */
static int64_t count_enclosures(const struct timeline *timeline, const struct event_series *marker)
{
    SCOPED(groups) all = {0};
    SCOPED(groups) openings = {0};
    g_autoptr(GArray) starts = place_series(&all, timeline, marker);
    const int64_t rounds = starts->len;
    EACH_POINTER (const struct occurrences, series, all.all) {
        if (series->is_upload && ROUNDS_MIN * series->count > rounds)
            return 0;
        if (series->first == 0 && series->last < rounds)
            (void)GROUP(struct group_key, &openings, NULL, NULL, series->count, series->sum);
    }
    if (!openings.all)
        return 0;
    place_waits(&all, timeline, starts);
    /* Each step closes where the next opens, so their places have the same sum, but for the last.
     */
    int64_t most = 0;
    EACH_POINTER (const struct occurrences, closing, all.all)
        if (closing->first > 0 && closing->last == rounds &&
            ROUNDS_MIN * closing->count <= rounds &&
            groups_find(&openings, GROUP_KEY(NULL, NULL, closing->count, closing->sum - rounds)))
            most = MAX(most, closing->count);
    return most;
}

/* Returns the numbers of the rounds that have at least half of the mean host code. */
static GArray *computing_rounds(const struct timeline *timeline, const struct call *marker)
{
    g_autoptr(GArray) lengths = ARRAY_OF(int64_t);
    GArray *rounds = ARRAY_OF(int64_t);
    int64_t total = 0;
    int64_t ns = 0;
    EACH (const struct call, call, timeline->calls) {
        if (call <= marker || call->thread != marker->thread)
            continue;
        ns += host_ns_before(timeline, call);
        if (call->site == marker->site && call->function == marker->function) {
            g_array_append_val(lengths, ns);
            total += ns;
            ns = 0;
        }
    }
    for (int64_t round = 0; round < lengths->len; round++)
        if (g_array_index(lengths, int64_t, round) >= total / lengths->len / 2)
            g_array_append_val(rounds, round);
    return rounds;
}

/* Counts the steps of a process without a GPU, if it computes in only one of several rounds. The
 * other rounds then exchange the further faces of a halo, for example. Returns 0 otherwise. */
static int64_t count_computations(const struct timeline *timeline,
                                  const struct event_series *marker)
{
    g_autoptr(GArray) long_rounds = computing_rounds(timeline, marker->call);
    if (long_rounds->len < STEPS_MIN)
        return 0;
    const int64_t rounds = MAX(1, (marker->calls + long_rounds->len / 2) / long_rounds->len);
    EACH (int64_t, round, long_rounds)
        *round %= rounds;
    const int64_t usual = array_median(long_rounds);
    guint in_place = 0;
    EACH (const int64_t, place, long_rounds)
        in_place += *place == usual;
    return marker->calls % rounds == 0 && in_place >= IN_PLACE_SHARE * long_rounds->len
               ? marker->calls / rounds
               : 0;
}

int64_t outer_loop_steps(const struct timeline *timeline, const struct loop *loop)
{
    const struct event_series *marker = loop->marker;
    int64_t steps = count_ranges(timeline, marker);
    if (!steps && !timeline->work->len)
        steps = count_computations(timeline, marker);
    else if (!steps && timeline->messages->len)
        steps = count_messages(timeline, loop);
    if (steps >= STEPS_MIN && marker->calls % steps == 0)
        return steps;
    steps = count_enclosures(timeline, marker);
    return steps >= STEPS_MIN ? steps : marker->calls;
}
