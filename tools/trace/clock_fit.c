/* Each message limits how far its receiver's clock can be moved back against its sender's clock.
 * For clocks of steady pace, only the lower convex hull of a link's delays matters, and that hull
 * gives a limit at any instant. Shortest paths then give the interval in which each clock may lie.
 * The middles of the intervals at two instants give the clock's line, and their widths its
 * error. */
#include "tools/trace/clock_fit.h"

#include <math.h>
#include <stdbool.h>

#include "tools/base/arrays.h"

#define HULL_BATCH 64   /* small, since each pair of clocks may have a link */
#define OFFSET_ROUNDS 3 /* each finds the same instant on all clocks 1,000 times more exactly */
#define DRIFT_ROUNDS 2
#define DRIFT_SPAN_MIN_NS 1e7 /* over less, a drift is noise */
#define REPAIR_SWEEPS 2000
#define MARGIN_NS 20 /* for rounding */

struct message {
    double sent, delay;
};

struct link {
    int from, to;
    GArray *hull; /* by time, once trimmed */
    guint trimmed;
    double slack; /* the shortest delay at the instant that is being solved */
};

struct clock_fit {
    int clocks;
    GHashTable *by_ends;
    GPtrArray *links;
    struct clock_line *lines;
    double first, last; /* of all messages, on the reference */
};

static void free_link(gpointer data)
{
    g_array_unref(((struct link *)data)->hull);
    g_free(data);
}

struct clock_fit *clock_fit_new(int clocks)
{
    struct clock_fit *fit = g_new(struct clock_fit, 1);
    *fit = (struct clock_fit){.clocks = clocks,
                              .by_ends = g_hash_table_new(NULL, NULL),
                              .links = g_ptr_array_new_with_free_func(free_link)};
    return fit;
}

static int by_time(gconstpointer a, gconstpointer b)
{
    const struct message *left = a;
    const struct message *right = b;
    int order = COMPARE(left->sent, right->sent);
    return order ? order : COMPARE(left->delay, right->delay);
}

static bool turns_upward(struct message a, struct message b, struct message c)
{
    return (b.sent - a.sent) * (c.delay - a.delay) > (b.delay - a.delay) * (c.sent - a.sent);
}

static void trim(struct link *link)
{
    g_array_sort(link->hull, by_time);
    struct message *kept = &g_array_index(link->hull, struct message, 0);
    guint count = 0;
    EACH (const struct message, message, link->hull) {
        if (count && kept[count - 1].sent == message->sent)
            continue;
        while (count >= 2 && !turns_upward(kept[count - 2], kept[count - 1], *message))
            count--;
        kept[count++] = *message;
    }
    link->trimmed = g_array_set_size(link->hull, count)->len;
}

void clock_fit_add(struct clock_fit *fit, int from, double sent, int to, double received)
{
    if (from == to)
        return;
    gpointer ends = AS_POINTER((int64_t)from * fit->clocks + to);
    struct link *link = g_hash_table_lookup(fit->by_ends, ends);
    if (!link) {
        link = g_new(struct link, 1);
        *link = (struct link){.from = from, .to = to, .hull = ARRAY_OF(struct message)};
        g_hash_table_insert(fit->by_ends, ends, link);
        g_ptr_array_add(fit->links, link);
    }
    g_array_append_val(link->hull, ((struct message){sent, received - sent}));
    if (link->hull->len >= 2 * link->trimmed + HULL_BATCH)
        trim(link);
}

/* Returns a message's time and delay on the reference clock, by the current lines. */
static struct message on_reference(const struct clock_fit *fit, const struct link *link,
                                   guint index)
{
    struct message raw = g_array_index(link->hull, struct message, index);
    const struct clock_line *from = &fit->lines[link->from];
    const struct clock_line *to = &fit->lines[link->to];
    double sender = from->offset + from->drift * raw.sent;
    double receiver = to->offset + to->drift * (raw.sent + raw.delay);
    return (struct message){raw.sent + sender, raw.delay + receiver - sender};
}

static void find_span(struct clock_fit *fit)
{
    fit->first = INFINITY;
    fit->last = -INFINITY;
    EACH_POINTER (const struct link, link, fit->links) {
        fit->first = fmin(fit->first, on_reference(fit, link, 0).sent);
        fit->last = fmax(fit->last, on_reference(fit, link, link->hull->len - 1).sent);
    }
}

static double slack_at(const struct clock_fit *fit, const struct link *link, double instant)
{
    double least = INFINITY;
    struct message before = {0};
    for (guint i = 0; i < link->hull->len; i++) {
        struct message at = on_reference(fit, link, i);
        least = fmin(least, at.delay + DRIFT_MAX * fabs(instant - at.sent));
        if (i > 0 && before.sent < instant && instant < at.sent)
            least = fmin(least, before.delay + (at.delay - before.delay) * (instant - before.sent) /
                                                   (at.sent - before.sent));
        before = at;
    }
    return least;
}

struct bounds { /* how far a clock may be moved at one instant */
    double back, forward;
};

/* Finds the bounds of all clocks by Bellman-Ford. The caller frees the result. */
static struct bounds *bounds_at(struct clock_fit *fit, double part_of_span)
{
    struct bounds *all = g_new0(struct bounds, fit->clocks);
    for (int i = 1; i < fit->clocks; i++)
        all[i] = (struct bounds){INFINITY, INFINITY};
    EACH_POINTER (struct link, link, fit->links)
        link->slack = slack_at(fit, link, fit->first + part_of_span * (fit->last - fit->first));
    bool changed = true;
    for (int round = 0; changed && round < fit->clocks; round++) {
        changed = false;
        EACH_POINTER (const struct link, link, fit->links) {
            struct bounds *from = &all[link->from];
            struct bounds *to = &all[link->to];
            if (link->to && from->back + link->slack < to->back) {
                to->back = from->back + link->slack;
                changed = true;
            }
            if (link->from && to->forward + link->slack < from->forward) {
                from->forward = to->forward + link->slack;
                changed = true;
            }
        }
    }
    return all;
}

static bool is_bounded(struct bounds bounds)
{
    return isfinite(bounds.back) && isfinite(bounds.forward);
}

/* A clock that is bounded on one side only is moved no further than it must be. */
static double move_within(struct bounds bounds)
{
    return is_bounded(bounds) ? (bounds.forward - bounds.back) / 2
                              : fmin(fmax(0, -bounds.back), bounds.forward);
}

/* Moves a clock by `shift` at an instant of the reference, and tilts it around that instant. */
static void adjust(struct clock_line *line, double shift, double tilt, double instant)
{
    tilt = CLAMP(line->drift + tilt, -DRIFT_MAX, DRIFT_MAX) - line->drift;
    line->offset += shift - tilt * (instant - line->offset) / (1 + line->drift);
    line->drift += tilt;
}

static void centre(struct clock_fit *fit, bool with_drift)
{
    find_span(fit);
    double span = fit->last - fit->first;
    with_drift &= span >= DRIFT_SPAN_MIN_NS;
    struct bounds *early = bounds_at(fit, with_drift ? 0.25 : 0.5);
    struct bounds *late = bounds_at(fit, with_drift ? 0.75 : 0.5);
    for (int i = 1; i < fit->clocks; i++) {
        double first = move_within(early[i]);
        double second = move_within(late[i]);
        fit->lines[i].error = is_bounded(early[i]) ? 0 : INFINITY;
        adjust(&fit->lines[i], (first + second) / 2,
               with_drift && is_bounded(early[i]) ? (second - first) / (span / 2) : 0,
               fit->first + span / 2);
    }
    g_free(early);
    g_free(late);
}

/* For each message that arrives too early, moves its two clocks apart. This converges if any lines
 * fit the messages. Returns false if no message was early. */
static bool repair(struct clock_fit *fit)
{
    double middle = (fit->first + fit->last) / 2;
    double lever = fmax(fit->last - middle, DRIFT_SPAN_MIN_NS);
    bool has_moved = false;
    EACH_POINTER (const struct link, link, fit->links) {
        for (guint i = 0; i < link->hull->len; i++) {
            struct message message = on_reference(fit, link, i);
            if (message.delay >= MARGIN_NS / 2.0)
                continue;
            has_moved = true;
            double x = CLAMP((message.sent - middle) / lever, -1, 1);
            double step = (MARGIN_NS - message.delay) / (link->from && link->to ? 2 : 1);
            for (int end = 0; end < 2; end++) {
                struct clock_line *line = &fit->lines[end ? link->to : link->from];
                double arm = isfinite(line->error) ? x : 0;
                double shift = (end ? step : -step) / (1 + arm * arm);
                if (line != fit->lines)
                    adjust(line, shift, shift * arm / lever, middle);
            }
        }
    }
    return has_moved;
}

static double earliest_arrival(const struct clock_fit *fit)
{
    double early = 0;
    EACH_POINTER (const struct link, link, fit->links)
        for (guint i = 0; i < link->hull->len; i++)
            early = fmax(early, ceil(-on_reference(fit, link, i).delay));
    return early;
}

double clock_fit_solve(struct clock_fit *fit, struct clock_line *lines)
{
    fit->lines = lines;
    for (int i = 0; i < fit->clocks; i++)
        lines[i] = (struct clock_line){.error = i ? INFINITY : 0};
    EACH_POINTER (struct link, link, fit->links)
        trim(link);
    double early = 0;
    if (fit->links->len) {
        for (int round = 0; round < OFFSET_ROUNDS + DRIFT_ROUNDS; round++)
            centre(fit, round >= OFFSET_ROUNDS);
        for (int sweep = 0; sweep < REPAIR_SWEEPS && repair(fit); sweep++)
            continue;
        early = earliest_arrival(fit);
        /* A line that is off by at most e at both quarters is off by at most 2e at the ends. */
        g_autofree struct bounds *first = bounds_at(fit, 0.25);
        g_autofree struct bounds *second = bounds_at(fit, 0.75);
        for (int i = 1; i < fit->clocks; i++)
            lines[i].error = early + 2 * fmax(fmax(fabs(first[i].back), fabs(first[i].forward)),
                                              fmax(fabs(second[i].back), fabs(second[i].forward)));
    }
    g_hash_table_destroy(fit->by_ends);
    g_ptr_array_unref(fit->links);
    g_free(fit);
    return early;
}
