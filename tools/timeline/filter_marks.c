/* Marks the parts of a timeline that a filter hides. They stay in the timeline, because an analysis
 * would otherwise take a hidden kernel for a gap, and a message would lose its partner.
 *
 * With --range, the shown time is that in which a chosen range is open or work from it runs. With
 * --kernel, it is the time in which the chosen kernels run, and the gaps that they end. */
#include "tools/base/arrays.h"
#include "tools/timeline/timeline.h"
#include "tools/trace/process_filter.h"

#define RANGE_SHARE_MIN 0.1 /* of a stretch of host work, for a range to get its saving */

static struct spans complement(const struct spans *spans)
{
    struct spans rest = {0};
    for (int64_t start = 0, end; spans_next_free(spans, &start, &end, FILTER_OPEN_END); start = end)
        spans_add(&rest, start, end);
    spans_seal(&rest);
    return rest;
}

/* A range that opens just before a call has no part in the host work before that. */
static struct spans trimmed_ranges(const struct timeline *timeline, const struct spans *ranges)
{
    struct spans outside = complement(ranges);
    EACH (const struct call, call, timeline->calls) {
        int64_t since = call->stretch == STRETCH_HOST_WORK ? call_before(call)->end : call->start;
        int64_t inside = spans_within(ranges, since, call->start);
        if (inside > 0 && inside < HOST_WORK_MIN_NS && 2 * inside < call->start - since)
            spans_add(&outside, since, call->start);
    }
    spans_seal(&outside);
    struct spans trimmed = complement(&outside);
    spans_clear(&outside);
    return trimmed;
}

/* Applies --range and --kernel, but not --time. */
static bool is_chosen(const struct process_filter *own, const struct work *work)
{
    int64_t launched = work->call ? work->call->start : work->start;
    return spans_within(&own->ranges, launched, launched + 1) &&
           filter_has_kernel(own->filter, work_has_shape(work) ? work->shape : NULL);
}

/* Adds the chosen work to `running`, and the idle time that is blamed on that work to `waiting`. */
static void mark_work(const struct filter *filter, const struct process_filter *own,
                      struct timeline *timeline, struct spans *running, struct spans *waiting)
{
    EACH (const struct device, device, timeline->devices) {
        int64_t busy_until = timeline->steady_start;
        EACH (struct work, work, timeline->work) {
            if (work->device != device->ordinal)
                continue;
            bool chosen = is_chosen(own, work);
            work->is_hidden = !chosen || work->start < own->from || work->start >= own->until;
            if (chosen && (filter->kernel_names || filter->options.ranges)) {
                bool since_launch = work->call && !filter->kernel_names;
                spans_add(waiting, since_launch ? MAX(busy_until, work->call->start) : busy_until,
                          work->start);
                spans_add(running, work->start, work->end);
            }
            busy_until = MAX(busy_until, work->end);
        }
    }
    spans_seal(waiting);
}

static void mark_calls(const struct filter *filter, const struct process_filter *own,
                       struct timeline *timeline, const struct spans *waiting)
{
    EACH (struct call, call, timeline->calls) {
        int64_t since = call->stretch == STRETCH_HOST_WORK ? call_before(call)->end : call->start;
        int64_t shown_ns =
            spans_within(waiting, MAX(since, own->from), MIN(call->start, own->until));
        double least = filter->options.ranges && !filter->kernel_names ? RANGE_SHARE_MIN : 0;
        bool shows_lead = (double)shown_ns > least * (double)(call->start - since);
        call->hides_work = since < call->start && !shows_lead;
        call->is_hidden = !shows_lead && !spans_within(waiting, MAX(call->start, own->from),
                                                       MIN(call->end + 1, own->until));
    }
    EACH (const struct work, work, timeline->work)
        if (work->call && !work->is_hidden)
            work->call->is_hidden = false;
}

void filter_timeline(const struct filter *filter, struct timeline *timeline)
{
    g_autoptr(ProcessFilter) own = process_filter_new(filter, timeline->db, timeline->process);
    if (!own)
        return;
    struct spans running = {0};
    struct spans shown =
        filter->kernel_names ? (struct spans){0} : trimmed_ranges(timeline, &own->ranges);
    mark_work(filter, own, timeline, &running, &shown);
    mark_calls(filter, own, timeline, &shown);
    spans_take(&shown, &running);
    timeline->hidden = complement(&shown);
    spans_add(&timeline->hidden, 0, own->from);
    spans_add(&timeline->hidden, own->until, FILTER_OPEN_END);
    spans_seal(&timeline->hidden);
    spans_add_all(&timeline->unrecorded, &timeline->hidden, 0);
    spans_seal(&timeline->unrecorded);
    timeline->cut_start_ns =
        CLAMP(own->from, timeline->steady_start, timeline->steady_end) - timeline->steady_start;
    timeline->cut_end_ns =
        timeline->steady_end - CLAMP(own->until, timeline->steady_start, timeline->steady_end);
    spans_clear(&shown);
}
