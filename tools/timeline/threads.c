/* Says what lies between the calls: host work, a wait for another thread, or something unknown. */
#include "tools/timeline/reader.h"

#define UNPACKING_MAX_NS 10000000 /* cuBLAS takes up to 7 ms for one module */
#define ASLEEP_MIN_NS 100000
#define PARKED_MIN_NS 200000000
#define WAKING_MAX_NS 1000000
#define BUSY_SHARE 0.75        /* of a silence, in which a thread that does not sleep has samples */
#define RETURNING_MAX_NS 20000 /* that a host function may go on after it has woken a thread */

static bool has_one_stream(const struct timeline *timeline)
{
    EACH (const struct work, work, timeline->work)
        if (work->stream != g_array_index(timeline->work, struct work, 0).stream)
            return false;
    return true;
}

/* True if the call should have started GPU work that the trace lacks. An empty copy starts none, so
 * a copy counts only if the process lost records. */
static bool lacks_work(const struct timeline *timeline, const struct call *call, int *captures)
{
    if (call->kind == CALL_OTHER)
        *captures += call_is(call, FN_BEGINS_CAPTURE) - call_is(call, FN_ENDS_CAPTURE);
    if (call->has_work || call->has_host_function || call->has_failed || *captures > 0 ||
        (call->kind != CALL_LAUNCH && call->kind != CALL_COPY))
        return call->is_doubtful;
    return call->is_doubtful || call_is(call, FN_LAUNCHES) ||
           (timeline->process->dropped && call->function->role == FUNCTION_COPY);
}

/* Missing work must not be taken for idle time. It may have run at any time until later work
 * started. With several streams it may have run until the host had waited too. */
static void find_missing_work(struct timeline *timeline)
{
    const bool is_in_order = has_one_stream(timeline);
    const struct call *first = NULL;
    const struct call *latest = NULL;
    const struct work *work = (const struct work *)(void *)timeline->work->data;
    guint next = 0;
    int captures = 0;
    EACH (const struct call, call, timeline->calls) {
        if (lacks_work(timeline, call, &captures)) {
            first = first ? first : call;
            latest = call;
        } else if (first &&
                   (call->kind == CALL_SYNC || (call->has_work && (is_in_order || call->blocks)))) {
            while (next < timeline->work->len && (!work[next].call || work[next].call <= latest))
                next++;
            spans_add(&timeline->unknown, first->start,
                      MAX(call->end, next < timeline->work->len ? work[next].start : 0));
            first = NULL;
        }
    }
    if (first)
        spans_add(&timeline->unknown, first->start, INT64_MAX / 2);
}

/* The recorder does not see threads wait for each other. We infer such a wait when a thread that
 * has made no call for a while makes one just as another thread stops making calls. A thread of a
 * pool may have been *parked* for long, and then the other thread need not stop. */
static bool hands_over(const struct timeline *timeline, const struct call *other,
                       const struct call *call, const GArray *resumptions)
{
    const struct call *own = call_before(call);
    const struct call *all = &g_array_index(timeline->calls, struct call, 0);
    const struct host_sample *samples;
    if (!own)
        return other->end <= call->start;
    int64_t silence = call->start - own->end;
    guint resumption = g_array_index(resumptions, guint, other - all);
    const bool takes_over = call->start - other->end < WAKING_MAX_NS &&
                            (!resumption || all[resumption].start - call->start >= ASLEEP_MIN_NS);
    return silence >= ASLEEP_MIN_NS && other->end <= call->start &&
           call->start - other->end < silence / 4 && (takes_over || silence >= PARKED_MIN_NS) &&
           !timeline_samples(timeline, call->thread, own->end + silence / 2, call->start, &samples);
}

/* The thread that calls PyTorch's backward() sleeps until the autograd thread is done, however long
 * it then takes to make its next call. `giver` is the call from which `other`'s thread took over.
 */
static bool hands_back(const struct call *giver, const struct call *other, const struct call *call)
{
    return giver && giver == call_before(call) && other->end <= call->start &&
           other->site->framework == FRAMEWORK_PYTORCH;
}

static void link_threads(struct timeline *timeline)
{
    struct call *all = &g_array_index(timeline->calls, struct call, 0);
    g_autoptr(GHashTable) workers = g_hash_table_new(NULL, NULL);
    EACH (const struct call, call, timeline->calls)
        if (call->thread != all->thread && (call->has_work || call->kind == CALL_MPI))
            g_hash_table_add(workers, AS_POINTER(call->thread));
    if (g_hash_table_size(workers) == 0)
        return;
    g_hash_table_add(workers, AS_POINTER(all->thread));
    g_autoptr(GArray) resumptions = g_array_set_size(ARRAY_OF(guint), timeline->calls->len);
    EACH (const struct call, call, timeline->calls)
        if (call->distance)
            g_array_index(resumptions, guint, call_before(call) - all) = (guint)(call - all);
    const struct call *other = NULL;
    const struct call *giver = NULL;
    EACH (struct call, call, timeline->calls) {
        if (!g_hash_table_contains(workers, AS_POINTER(call->thread)))
            continue;
        if (other && other->end > call->start && call->distance &&
            call->start - call_before(call)->end >= PARKED_MIN_NS)
            other = call_before(other);
        if (other && other->thread != call->thread) {
            const bool is_handed = hands_over(timeline, other, call, resumptions);
            if (is_handed || hands_back(giver, other, call))
                call->distance = (uint32_t)(call - other);
            giver = is_handed ? other : NULL;
        }
        other = call;
    }
}

struct silences { /* before the calls from one site that host functions may have woken */
    struct group_key key;
    double ns, cpu_ns;
};

/* A host function may wake a thread that waits for the GPU, as in JAX. Its sign is a call soon
 * after the function, after a longer silence. The samples must show that the thread sleeps in such
 * silences. */
static void find_woken_calls(struct timeline *timeline)
{
    SCOPED(groups) sites = {0};
    EACH (struct call, call, timeline->calls) {
        const struct call *before = call_before(call);
        const struct work *function = before && call->start - before->end >= ASLEEP_MIN_NS
                                          ? timeline_host_function_before(timeline, call->start)
                                          : NULL;
        if (!function || function->end > call->start + RETURNING_MAX_NS ||
            call->start - function->end >= MIN(function->end - before->end, WAKING_MAX_NS))
            continue;
        struct silences *silences = GROUP(struct silences, &sites, call->site);
        const struct host_sample *samples;
        silences->ns += (double)(function->end - before->end);
        for (guint i =
                 timeline_samples(timeline, call->thread, before->end, function->end, &samples);
             i-- > 0;)
            silences->cpu_ns += (double)samples[i].cpu_ns;
        call->is_woken = true;
    }
    EACH (struct call, call, timeline->calls) {
        const struct silences *silences =
            call->is_woken ? groups_find(&sites, GROUP_KEY(call->site)) : NULL;
        call->is_woken = silences && silences->cpu_ns < BUSY_SHARE * silences->ns;
    }
}

static enum stretch stretch_before(const struct timeline *timeline, const struct call *call)
{
    const struct call *before = call_before(call);
    if (!before)
        return STRETCH_UNKNOWN;
    const struct work *waker = timeline_waker(timeline, call);
    int64_t ns = call->start - (waker ? waker->end : before->end);
    if (ns < HOST_WORK_MIN_NS || call->continues_directive)
        return STRETCH_SHORT;
    ns -= spans_within(&timeline->hashing, before->end, call->start);
    if (spans_within(&timeline->unknown, before->end, call->start))
        return STRETCH_UNKNOWN;
    if (2 * spans_within(&timeline->paging, before->end, call->start) > ns)
        return STRETCH_PAGING;
    if (ns < HOST_WORK_MIN_NS)
        return STRETCH_SHORT;
    return call->function->role == FUNCTION_LOADING && call->site->library && ns < UNPACKING_MAX_NS
               ? STRETCH_LOADING
               : STRETCH_HOST_WORK;
}

void timeline_link(struct timeline *timeline)
{
    find_missing_work(timeline);
    spans_seal(&timeline->unknown);
    if (timeline->calls->len)
        link_threads(timeline);
    if (timeline->host_functions->len)
        find_woken_calls(timeline);
    EACH (struct call, call, timeline->calls) {
        call->stretch = stretch_before(timeline, call);
        call->is_doubtful |= spans_within(&timeline->unknown, call->start, call->end) > 0;
    }
}
