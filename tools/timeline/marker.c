/* Chooses the series that make up the main loop, and the marker among them. */
#include "tools/timeline/steps.h"

#define LOOP_SHARE 0.25   /* of all kernel time, that lies within a series of the main loop */
#define MARKER_SHARE 0.05 /* of the loop's time, in series as frequent as the marker */
#define REGULAR_SHARE 0.6 /* of the calls of a regular series are as far apart as those before */
#define PAUSE_SHARE 0.9   /* A series with so much of its span in one pause is no loop. */
#define MOST_STEPS_SHARE 0.75 /* A series in so many steps of a loop is no loop around it. */

/* True for a series of the set-up that comes again after the main loop, as in a program that reads
 * its commands from a file. */
static bool skips_the_loop(const struct event_series *series)
{
    return 2 * series->pause_after > series->calls &&
           (double)series->pause_ns >
               PAUSE_SHARE * (double)(series->through.ns - series->before.ns);
}

static bool spans_much_work(const struct event_series *series, const struct all_series *all)
{
    return series->calls >= STEPS_MIN && !skips_the_loop(series) &&
           (double)(series->through.ns - series->before.ns) >= LOOP_SHARE * (double)all->total.ns;
}

static bool lasts_until(const struct event_series *series, int64_t end)
{
    return series->end + series->trailing_ns >= end - SLACK_STEPS * period_of(series);
}

/* The host code of the last step may lie between the MPI calls of that step and a final call. The
 * series must then last only until that code. */
GPtrArray *loop_members(const struct all_series *all)
{
    g_autoptr(GPtrArray) long_ones = g_ptr_array_new();
    GPtrArray *members = g_ptr_array_new();
    int64_t end = 0;
    int64_t host_ns = 0;
    EACH_POINTER (struct event_series, series, all->groups.all)
        if (series->can_mark && spans_much_work(series, all)) {
            g_ptr_array_add(long_ones, series);
            end = MAX(end, series->end);
        }
    EACH_POINTER (const struct event_series, series, long_ones)
        if (lasts_until(series, end))
            host_ns = MAX(host_ns, MIN(series->trailing_ns, end - series->end));
    EACH_POINTER (struct event_series, series, long_ones)
        if (lasts_until(series, end - host_ns))
            g_ptr_array_add(members, series);
    return members;
}

/* A library may choose another kernel as the sizes change, so that each runs in only some steps.
 * Then a series is uneven, or its call path starts another kernel long after it. */
static bool is_regular(const struct event_series *series, const struct groups *last_starts)
{
    const struct group_sum *last_start = groups_find(last_starts, GROUP_KEY(series->key.first));
    return (double)series->even_calls >= REGULAR_SHARE * (double)(series->calls - 2) &&
           last_start->sum < ((double)series->start + (double)series->end) / 2;
}

/* Returns how often the loop around each member runs, which is mostly as often as the member. But
 * steps may take turns between two orders of the same sweeps. Each call path then runs in every
 * second step, while its line runs as often as a kernel that is in every step. */
static GArray *frequencies_of(const GPtrArray *members)
{
    SCOPED(groups) lines = {0};
    SCOPED(groups) counts = {0};
    g_autoptr(GPtrArray) line_of = g_ptr_array_new();
    EACH_POINTER (const struct event_series, series, members) {
        struct group_key key = series->key;
        key.first = key.first ? site_alone(key.first) : NULL;
        struct group_sum *line = groups_add(&lines, key, sizeof *line);
        line->sum += (double)series->calls;
        g_ptr_array_add(line_of, line);
        (void)GROUP(struct group_key, &counts, NULL, NULL, series->calls);
    }
    GArray *frequencies = ARRAY_OF(int64_t);
    for (guint i = 0; i < members->len; i++) {
        const int64_t own = ((const struct event_series *)members->pdata[i])->calls;
        const int64_t of_line = (int64_t)((const struct group_sum *)line_of->pdata[i])->sum;
        const int64_t frequency =
            groups_find(&counts, GROUP_KEY(NULL, NULL, of_line)) ? of_line : own;
        g_array_append_val(frequencies, frequency);
    }
    return frequencies;
}

struct loop_time { /* of the series with one frequency */
    struct group_key key;
    double ns;
    struct host_sides host;
};

static void add_time(struct loop_time *time, const struct event_series *series)
{
    time->ns += (double)series->ns;
    host_sides_add(&time->host, series->host);
}

/* A loop that takes little time is something that the program does now and then, such as output.
 * A rare MPI call still has the host code of its step on one side, so that side alone counts only
 * if it is most of all host code. */
static bool takes_time(const struct loop_time *loop, const struct loop_time *all)
{
    const bool has_both_sides =
        (double)loop->host.before_ns >= MARKER_SHARE * (double)all->host.before_ns &&
        (double)loop->host.after_ns >= MARKER_SHARE * (double)all->host.after_ns;
    const bool has_most = loop->host.before_ns > all->host.before_ns / 2 ||
                          loop->host.after_ns > all->host.after_ns / 2;
    return loop->ns >= MARKER_SHARE * all->ns && (has_both_sides || has_most);
}

/* Returns the members that can mark a step. */
static GPtrArray *candidates_of(const GPtrArray *members)
{
    g_autoptr(GArray) frequencies = frequencies_of(members);
    SCOPED(groups) loops = {0};
    struct loop_time total = {0};
    for (guint i = 0; i < members->len; i++) {
        add_time(
            GROUP(struct loop_time, &loops, NULL, NULL, g_array_index(frequencies, int64_t, i)),
            members->pdata[i]);
        add_time(&total, members->pdata[i]);
    }
    GPtrArray *candidates = g_ptr_array_new();
    for (guint i = 0; i < members->len; i++) {
        const struct event_series *series = members->pdata[i];
        if (series->calls == g_array_index(frequencies, int64_t, i) &&
            takes_time(GROUP(struct loop_time, &loops, NULL, NULL, series->calls), &total))
            g_ptr_array_add(candidates, members->pdata[i]);
    }
    return candidates;
}

/* The rarest series gives the outermost loop, and a regular series is preferred to any other. An
 * irregular one may lack a few steps, which another series of nearly the same frequency has. */
const struct event_series *loop_marker(const GPtrArray *members, const struct all_series *all)
{
    SCOPED(groups) last_starts = {0};
    EACH_POINTER (const struct event_series, series, all->groups.all)
        if (series->can_mark)
            GROUP(struct group_sum, &last_starts, series->key.first)->sum = (double)series->start;
    g_autoptr(GPtrArray) candidates = candidates_of(members);
    const struct event_series *rarest[2] = {0}; /* of the irregular and of the regular series */
    EACH_POINTER (const struct event_series, series, candidates) {
        const struct event_series **best = &rarest[is_regular(series, &last_starts)];
        *best = *best && (*best)->calls <= series->calls ? *best : series;
    }
    if (rarest[true] || !rarest[false])
        return rarest[true];
    const struct event_series *marker = rarest[false];
    EACH_POINTER (const struct event_series, series, candidates)
        if (series->calls > marker->calls &&
            (double)rarest[false]->calls >= MOST_STEPS_SHARE * (double)series->calls)
            marker = series;
    return marker;
}
