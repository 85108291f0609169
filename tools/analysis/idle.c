/* Explains each gap on a device by what the thread that ended it was doing meanwhile.
 *
 * Time in a call that holds the host up belongs to that call, and a long stretch between calls is
 * host work. What is left is the cost of getting the GPU going again: the launch, its latency and
 * a little host code. A host that runs ahead hides that cost, so it is charged to the last thing
 * that held the host up. If nothing did, the launches themselves are too slow. */
#include "tools/analysis/timeline.h"
#include "tools/arrays.h"

#define HOST_WORK_LEAST_NS 15000     /* a shorter stretch between calls is launch overhead */
#define LAUNCH_LATENCY_MOST_NS 10000 /* work that starts later was waiting for something */

struct gap {
    struct timeline *timeline;
    const struct device *device;
    int64_t restart_ns;
    int blocker; /* the index of the last slice that held the host up, or -1 */
};

static enum idle_cause cause_of(const struct call *call)
{
    static const enum idle_cause causes[] = {[CALL_OTHER] = IDLE_OTHER_CALL,
                                             [CALL_LAUNCH] = IDLE_LAUNCH,
                                             [CALL_COPY] = IDLE_COPY,
                                             [CALL_SYNC] = IDLE_SYNC,
                                             [CALL_ALLOCATION] = IDLE_ALLOCATION,
                                             [CALL_LOADING] = IDLE_LOADING,
                                             [CALL_MPI] = IDLE_MPI};
    return causes[call->kind];
}

static int add_slice(struct gap *gap, struct idle_slice slice)
{
    slice.device = gap->device->ordinal;
    g_array_append_val(gap->timeline->idle, slice);
    return (int)gap->timeline->idle->len - 1;
}

/* The part of an interval in which the whole GPU was idle. The rest gets a slice of its own. */
static int64_t unclaimed(struct gap *gap, int64_t start, int64_t end)
{
    int64_t offset = gap->timeline->process->realtime_offset;
    int64_t claimed = gap->device->shared ? spans_within(&gap->device->shared->claimed,
                                                         start + offset, end + offset)
                                          : 0;
    if (claimed)
        add_slice(gap,
                  (struct idle_slice){.cause = IDLE_OTHER_PROCESS, .ns = claimed, .time = start});
    return end - start - claimed;
}

static void charge(struct gap *gap, struct idle_slice slice, int64_t start, int64_t end,
                   bool blocks)
{
    slice.ns = unclaimed(gap, start, end);
    slice.time = start + (end - start) / 2;
    int index = add_slice(gap, slice);
    if (blocks)
        gap->blocker = index;
}

static void charge_host(struct gap *gap, const struct call *before, const struct call *after,
                        int64_t start, int64_t end)
{
    if (end <= start)
        return;
    /* Between two calls for one directive, it is the OpenACC runtime that works. */
    if (before && (after->start - before->end < HOST_WORK_LEAST_NS ||
                   (after->directive && after->directive == before->directive)))
        gap->restart_ns += unclaimed(gap, start, end);
    else
        charge(gap, (struct idle_slice){.cause = IDLE_HOST_WORK, .call = before, .next = after},
               start, end, true);
}

static void charge_call(struct gap *gap, const struct call *call, int64_t start, int64_t end)
{
    if (end <= start)
        return;
    if (call->kind == CALL_LAUNCH ||
        (call->kind == CALL_OTHER && call->end - call->start < HOST_WORK_LEAST_NS))
        gap->restart_ns += unclaimed(gap, start, end);
    else
        charge(gap, (struct idle_slice){.cause = cause_of(call), .call = call}, start, end,
               call->blocks);
}

/* Walks the launching thread from `start` to `end`, which is no later than the launch's return. */
static void charge_thread(struct gap *gap, const struct call *launch, int64_t start, int64_t end)
{
    const struct call *all = &g_array_index(gap->timeline->calls, struct call, 0);
    const struct call *call = launch;
    while (call > all && call[-1].thread == launch->thread && call->start > start)
        call--;
    const struct call *before = NULL;
    for (int64_t now = start; call <= launch && now < end; before = call++) {
        charge_host(gap, before, call, now, MIN(call->start, end));
        now = MAX(now, MIN(call->start, end));
        charge_call(gap, call, now, MIN(call->end, end));
        now = MAX(now, MIN(call->end, end));
    }
}

static void explain(struct gap *gap, const struct work *next, int64_t start, int64_t end)
{
    const struct call *launch = next->call;
    int64_t launched = launch ? CLAMP(launch->end, start, end) : start;
    int64_t due = launch ? MIN(end, launched + LAUNCH_LATENCY_MOST_NS) : start;
    if (launched > start)
        charge_thread(gap, launch, start, launched);
    gap->restart_ns += unclaimed(gap, launched, due);
    if (end > due)
        charge(gap, (struct idle_slice){.cause = IDLE_QUEUED, .call = launch}, due, end, false);
    if (gap->blocker >= 0) {
        g_array_index(gap->timeline->idle, struct idle_slice, gap->blocker).ns += gap->restart_ns;
    } else if (launch && gap->restart_ns) {
        enum idle_cause cause = launch->kind == CALL_COPY ? IDLE_COPY : IDLE_LAUNCH;
        add_slice(gap, (struct idle_slice){
                           .cause = cause, .ns = gap->restart_ns, .time = start, .call = launch});
    }
}

/* How many windows had opened when the work was launched. */
static guint window_of(const struct timeline *timeline, const struct work *work)
{
    int64_t launched = work->call ? work->call->start : work->start;
    guint low = 0;
    for (guint high = timeline->windows->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(timeline->windows, int64_t, middle) <= launched)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Between two windows the GPU may have run anything, so that is no gap. */
static void explain_device(struct timeline *timeline, const struct device *device)
{
    int64_t busy_until = timeline->steady_start;
    int64_t unrecorded_ns = 0;
    guint window = 0;
    EACH (const struct work, work, timeline->work) {
        if (work->device != device->ordinal)
            continue;
        int64_t gap_end = MIN(work->start, timeline->steady_end);
        guint own_window = window_of(timeline, work);
        if (gap_end > busy_until && own_window != window)
            unrecorded_ns += gap_end - busy_until;
        else if (gap_end > busy_until)
            explain(&(struct gap){timeline, device, 0, -1}, work, busy_until, gap_end);
        busy_until = MAX(busy_until, work->end);
        window = own_window;
    }
    timeline->unrecorded_ns = MAX(timeline->unrecorded_ns, unrecorded_ns);
    if (busy_until < timeline->steady_end) /* it finished before another device did */
        explain(&(struct gap){timeline, device, 0, -1}, &(struct work){0}, busy_until,
                timeline->steady_end);
}

void timeline_explain_idle(struct timeline *timeline)
{
    EACH (const struct device, device, timeline->devices)
        explain_device(timeline, device);
    EACH (const struct idle_slice, slice, timeline->idle)
        if (slice->cause == IDLE_COPY)
            ((struct call *)slice->call)->copy_idle_ns += slice->ns;
}
