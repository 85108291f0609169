/* Explains each gap on a device by what the thread that ended it was doing meanwhile.
 *
 * Time in a call that holds the host up belongs to that call, and a long stretch between calls is
 * host work. What is left is the cost of getting the GPU going again: the launch, its latency and
 * a little host code. A host that runs ahead hides that cost, so it is charged to the last thing
 * that held the host up. If nothing did, the launches themselves are too slow. */
#include "tools/timeline/idle.h"

#include "tools/timeline/reader.h"

#define LAUNCH_LATENCY_MAX_NS 10000     /* work that starts later was waiting for something else */
#define RUNTIME_MIN_NS 50000            /* a longer restart is the OpenACC runtime's own work */
#define HOST_FUNCTION_LATENCY_NS 100000 /* in which the driver starts one, or learns of its end */
#define AWAITED_WORK_MAX 64             /* the pieces before the end of a wait that are searched */

struct walker {
    const struct timeline *timeline;
    const struct device *device;
    void (*take)(void *state, const struct idle_slice *slice);
    void *state;
    GPtrArray *calls; /* of one gap, last first */

    int64_t charged_until; /* the overhead of calls that start before this has been charged */

    int64_t gap_start, gap_end;
    const struct work *next;
    int64_t restart_ns;
    struct idle_slice blocker; /* what last held the host up; unset if it has no call */
    struct idle_slice sync;    /* a wait that only host work has followed; unset likewise */
};

const char *idle_cause_name(enum idle_cause cause)
{
    static const char *const names[IDLE_CAUSE_COUNT] = {
        [IDLE_HOST_WORK] = "host work",
        [IDLE_LAUNCH] = "launch rate",
        [IDLE_ALLOCATION] = "allocation",
        [IDLE_SYNC] = "synchronization",
        [IDLE_MPI] = "MPI wait",
        [IDLE_COPY] = "starting and ending copies",
        [IDLE_PAGING] = "page faults on the host",
        [IDLE_LOADING] = "loading kernels",
        [IDLE_OTHER_CALL] = "other CUDA calls",
        [IDLE_STREAM] = "waiting for another stream",
        [IDLE_DEFAULT_STREAM] = "waiting for the default stream",
        [IDLE_QUEUED] = "launched, but not started",
        [IDLE_OTHER_PROCESS] = "another process on the GPU",
        [IDLE_OVERHEAD] = "warptrace's overhead",
        [IDLE_FINISHED] = "done before another GPU",
        [IDLE_UNKNOWN] = "events are missing",
        [IDLE_HOST_FUNCTION] = "host function",
        [IDLE_UNSEEN_WORK] = "GPU work that is not recorded"};
    return names[cause];
}

static void emit(const struct walker *walker, struct idle_slice slice)
{
    slice.device = walker->device->ordinal;
    slice.gap_start = walker->gap_start;
    slice.gap_end = walker->gap_end;
    slice.next = walker->next;
    if (slice.ns > 0)
        walker->take(walker->state, &slice);
}

static int64_t charge_first(const struct walker *walker, enum idle_cause cause, int64_t ns,
                            int64_t of)
{
    if (ns > 0)
        emit(walker, (struct idle_slice){.cause = cause, .ns = MIN(ns, of)});
    return of - MIN(ns, of);
}

/* Charges unseen work, other processes and the recorder their parts of an interval. Returns the
 * rest, which the program itself is responsible for. */
static int64_t own_part(const struct walker *walker, int64_t start, int64_t end, int64_t overhead)
{
    const struct shared_gpu *shared = walker->device->shared;
    int64_t offset = walker->timeline->process->realtime_offset;
    int64_t claimed = 0;
    int64_t unseen = 0;
    int64_t shown = 0;
    for (int64_t until; spans_next_free(&walker->timeline->hidden, &start, &until, end);
         start = until) {
        claimed += shared ? spans_within(&shared->claimed, start + offset, until + offset) : 0;
        unseen += spans_within(&walker->device->unseen, start, until);
        shown += until - start - spans_within(&walker->device->prefetching, start, until);
    }
    int64_t ns = charge_first(walker, IDLE_UNSEEN_WORK, unseen, shown);
    ns = charge_first(walker, IDLE_OTHER_PROCESS, claimed, ns);
    return charge_first(walker, IDLE_OVERHEAD, overhead, ns);
}

/* For an interval in which the GPU or the host waits for a stream. Gives host functions their part
 * of `ns`, and returns the rest. */
static int64_t without_host_functions(const struct walker *walker, int64_t start, int64_t end,
                                      int64_t ns)
{
    const struct timeline *timeline = walker->timeline;
    const struct work *first = &g_array_index(timeline->host_functions, struct work, 0);
    const struct work *last = timeline_host_function_before(timeline, end);
    for (int64_t i = last ? last - first : -1; i >= 0 && first[i].end > start; i--) {
        const int64_t own = MIN(ns, MIN(first[i].end + HOST_FUNCTION_LATENCY_NS, end) -
                                        MAX(first[i].start - HOST_FUNCTION_LATENCY_NS, start));
        emit(walker, (struct idle_slice){IDLE_HOST_FUNCTION, .ns = own, .call = first[i].call,
                                         .host_function = &first[i]});
        ns -= MAX(own, 0);
        end = MAX(first[i].start - HOST_FUNCTION_LATENCY_NS, start);
    }
    return ns;
}

static void emit_sync(struct walker *walker, bool is_removable)
{
    if (!is_removable)
        walker->sync.last = NULL;
    emit(walker, walker->sync);
    walker->sync = (struct idle_slice){0};
}

static void set_blocker(struct walker *walker, struct idle_slice slice)
{
    struct idle_slice *blocker = &walker->blocker;
    if (slice.cause == IDLE_SYNC && blocker->cause == IDLE_SYNC) {
        blocker->ns += slice.ns;
        blocker->last = slice.call;
        return;
    }
    if (slice.cause != IDLE_HOST_WORK)
        emit_sync(walker, false);
    if (blocker->cause == IDLE_SYNC && slice.cause == IDLE_HOST_WORK && !blocker->last->guards_data)
        walker->sync = *blocker;
    else
        emit(walker, (struct idle_slice){blocker->cause, .ns = blocker->ns, .call = blocker->call});
    *blocker = slice;
    blocker->last = slice.cause == IDLE_SYNC ? slice.call : NULL;
}

static void charge_stretch(struct walker *walker, const struct call *call, int64_t start,
                           int64_t end)
{
    static const enum idle_cause causes[] = {[STRETCH_HOST_WORK] = IDLE_HOST_WORK,
                                             [STRETCH_PAGING] = IDLE_PAGING,
                                             [STRETCH_LOADING] = IDLE_LOADING,
                                             [STRETCH_UNKNOWN] = IDLE_UNKNOWN};
    if (end <= start)
        return;
    int64_t ns = own_part(walker, start, end, spans_within(&walker->timeline->hashing, start, end));
    const struct work *waker = timeline_waker(walker->timeline, call);
    if (waker && waker->end > start)
        ns = without_host_functions(walker, start, MIN(waker->end, end), ns);
    const struct idle_slice slice = {.cause = causes[call->stretch], .ns = ns, .call = call};
    if (call->stretch == STRETCH_SHORT)
        walker->restart_ns += ns;
    else if (call->stretch == STRETCH_LOADING)
        emit(walker, slice);
    else
        set_blocker(walker, slice);
}

/* A wait that orders two GPUs is needed until the other GPU has finished. Returns that time. */
static int64_t needed_until(const struct walker *walker, const struct call *call)
{
    const GArray *all = walker->timeline->work;
    int64_t until = 0;
    if (!call->orders_streams || walker->timeline->devices->len < 2)
        return until;
    const guint count = work_count_before(all, call->end);
    for (guint i = count - MIN(count, AWAITED_WORK_MAX); i < count; i++) {
        const struct work *work = &g_array_index(all, struct work, i);
        if (work->end <= call->end)
            until = MAX(until, work->end);
    }
    return until;
}

static void charge_call(struct walker *walker, const struct call *call, int64_t start, int64_t end)
{
    static const enum idle_cause causes[] = {
        [CALL_OTHER] = IDLE_OTHER_CALL,      [CALL_COPY] = IDLE_COPY,       [CALL_SYNC] = IDLE_SYNC,
        [CALL_ALLOCATION] = IDLE_ALLOCATION, [CALL_LOADING] = IDLE_LOADING, [CALL_MPI] = IDLE_MPI};
    if (end <= start)
        return;
    const int64_t overhead =
        start == call->start ? timeline_overhead_ns(walker->timeline, call) : 0;
    int64_t ns = own_part(walker, start, end, overhead);
    if (call->blocks && call->kind != CALL_MPI)
        ns = without_host_functions(walker, start, end, ns);
    struct idle_slice slice = {.cause = causes[call->kind], .ns = ns, .call = call};
    if (call->kind == CALL_LAUNCH || (call->kind == CALL_OTHER && !call_is_long(call)))
        walker->restart_ns += ns;
    else if (call->blocks)
        set_blocker(walker, slice);
    else
        emit(walker, slice);
}

/* Walks the launching thread from `start` to `end`, which is no later than the launch's return.
 * What comes before a needed wait for another GPU belongs to the gaps of that GPU. */
static void charge_thread(struct walker *walker, const struct call *launch, int64_t start,
                          int64_t end)
{
    g_ptr_array_set_size(walker->calls, 0);
    for (const struct call *call = launch; call && call->end > start; call = call_before(call))
        g_ptr_array_add(walker->calls, (gpointer)call);
    int64_t now = start;
    for (guint i = 0; i < walker->calls->len && now == start; i++) {
        const struct call *call = walker->calls->pdata[i];
        now = CLAMP(needed_until(walker, call), start, end);
        if (now > start)
            emit(walker, (struct idle_slice){IDLE_STREAM, .ns = own_part(walker, start, now, 0),
                                             .call = call});
    }
    for (guint i = walker->calls->len; i-- > 0;) {
        const struct call *call = walker->calls->pdata[i];
        charge_stretch(walker, call, now, MIN(call->start, end));
        now = CLAMP(call->start, now, end);
        charge_call(walker, call, now, MIN(call->end, end));
        now = CLAMP(call->end, now, end);
    }
}

/* Recording has also made a launch late through the calls before the gap, back to where the host
 * was last held up. And it delays the start of all work outside a graph, which does not lengthen
 * the gap between two late launches in a row. */
static int64_t earlier_overhead(struct walker *walker, const struct work *next, int64_t start)
{
    const struct timeline *timeline = walker->timeline;
    const int64_t start_ns =
        next->is_in_graph ? 0 : (int64_t)timeline->calibration.work_overhead_ns;
    const struct call *call = next->call;
    if (!call || call->end <= start - LAUNCH_LATENCY_MAX_NS)
        return start_ns;
    const int64_t since = walker->charged_until;
    walker->charged_until = MAX(since, call->start + 1);
    int64_t ns = 0;
    for (; call && call->start >= since && !call->blocks; call = call_before(call))
        ns += call->start < start ? timeline_overhead_ns(timeline, call) : 0;
    return ns + (call && call->start < since && !call->blocks ? 0 : start_ns);
}

static void explain(struct walker *walker, const struct work *next, int64_t start, int64_t end)
{
    static const enum idle_cause waits[] = {[HELD_BY_NOTHING] = IDLE_QUEUED,
                                            [HELD_BY_EVENT] = IDLE_STREAM,
                                            [HELD_BY_DEFAULT_STREAM] = IDLE_DEFAULT_STREAM};
    const struct call *launch = next->call;
    int64_t launched = launch ? CLAMP(launch->end, start, end) : start;
    int64_t due = launch && !next->holder ? MIN(end, launched + LAUNCH_LATENCY_MAX_NS) : launched;
    walker->restart_ns = 0;
    walker->blocker = (struct idle_slice){0};
    if (launched > start)
        charge_thread(walker, launch, start, launched);
    walker->restart_ns += own_part(walker, launched, due, 0);
    const int64_t recorded_ns = walker->restart_ns;
    walker->restart_ns = charge_first(walker, IDLE_OVERHEAD, earlier_overhead(walker, next, start),
                                      walker->restart_ns);
    emit(walker, (struct idle_slice){
                     .cause = waits[next->holder],
                     .ns = without_host_functions(walker, due, end, own_part(walker, due, end, 0)),
                     .call = launch});
    if (walker->blocker.cause == IDLE_SYNC &&
        walker->blocker.call->directive == DIRECTIVE_COMPUTE &&
        walker->restart_ns > RUNTIME_MIN_NS) {
        emit(walker, walker->blocker);
        walker->blocker = (struct idle_slice){0};
    }
    if (!walker->blocker.call && launch)
        walker->blocker = (struct idle_slice){.cause = launch->kind == CALL_COPY  ? IDLE_COPY
                                                       : launch->kind == CALL_MPI ? IDLE_MPI
                                                                                  : IDLE_LAUNCH,
                                              .call = launch};
    walker->blocker.ns += walker->restart_ns;
    walker->blocker.overhead_ns = recorded_ns - walker->restart_ns;
    emit_sync(walker, true);
    emit(walker, walker->blocker);
}

/* `ns` of the interval are shown. */
static void explain_end(const struct walker *walker, int64_t start, int64_t end, int64_t ns)
{
    const struct device *device = walker->device;
    ns -= MIN(ns, spans_within(&device->prefetching, start, end));
    ns = charge_first(walker, IDLE_UNSEEN_WORK, spans_within(&device->unseen, start, end), ns);
    emit(walker, (struct idle_slice){.cause = IDLE_FINISHED, .ns = ns});
}

/* The whole gap is explained even if a filter hides a part of it, because that part may hold the
 * cause. */
static void explain_gap(struct walker *walker, const struct work *next, int64_t start, int64_t end)
{
    const struct timeline *timeline = walker->timeline;
    int64_t ns = timeline_recorded_ns(timeline, start, end);
    walker->gap_start = walker->gap_end = 0;
    for (int64_t at = start, until; spans_next_free(&timeline->hidden, &at, &until, end);
         at = until) {
        walker->gap_start = walker->gap_end ? walker->gap_start : at;
        walker->gap_end = until;
    }
    if (!walker->gap_end)
        return;
    walker->next = next;
    if (!next)
        explain_end(walker, start, end, ns);
    else if (spans_within(&timeline->unknown, start, end))
        emit(walker, (struct idle_slice){.cause = IDLE_UNKNOWN, .ns = ns});
    else
        explain(walker, next, start, end);
}

void idle_explain(const struct timeline *timeline,
                  void (*take)(void *state, const struct idle_slice *slice), void *state)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    EACH (const struct device, device, timeline->devices) {
        struct walker walker = {timeline, device, take, state, .calls = calls};
        int64_t busy_until = timeline->steady_start;
        EACH (const struct work, work, timeline->work) {
            if (work->device != device->ordinal)
                continue;
            if (MIN(work->start, timeline->steady_end) > busy_until)
                explain_gap(&walker, work, busy_until, MIN(work->start, timeline->steady_end));
            busy_until = MAX(busy_until, work->end);
        }
        if (busy_until < timeline->steady_end)
            explain_gap(&walker, NULL, busy_until, timeline->steady_end);
    }
}
