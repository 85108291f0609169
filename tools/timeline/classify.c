/* Decides what each call is for, and where steady state lies. */
#include "tools/timeline/reader.h"

#define STEADY_LAUNCHES 3      /* a kernel that runs this often belongs to steady state */
#define STEADY_TIME_SHARE 0.05 /* and so does one with this share of all kernel time */

static void find_blocking_calls(struct timeline *timeline)
{
    EACH (struct call, call, timeline->calls)
        call->blocks =
            call->kind != CALL_OTHER && call->kind != CALL_LAUNCH && call->kind != CALL_COPY;
    EACH (const struct allocation, freed, timeline->frees)
        ((struct call *)freed->call)->waits = !call_is(freed->call, FN_ASYNC);
}

static bool is_small_copy(const struct work *work)
{
    return work->kind == WORK_COPY && work->copy->bytes < SMALL_COPY_BYTES && work->call &&
           work->call->kind == CALL_COPY;
}

static bool are_batched(const struct work *a, const struct work *b)
{
    return a->direction == b->direction && a->device == b->device && is_small_copy(a) &&
           is_small_copy(b);
}

static void classify_copies(struct timeline *timeline)
{
    struct work *all = (struct work *)(void *)timeline->work->data;
    guint count = timeline->work->len;
    for (guint i = 1; i < count; i++)
        all[i].is_batched = are_batched(&all[i - 1], &all[i]);
    for (guint i = 0; i < count; i++) {
        struct call *call = all[i].call;
        if (all[i].kind != WORK_COPY || !call || call->kind != CALL_COPY)
            continue;
        call->blocks =
            (copy_crosses_link(&all[i]) && !call_is(call, FN_ASYNC)) ||
            (all[i].is_pageable && (all[i].direction == COPY_DTOH || !is_small_copy(&all[i])));
        if (call->blocks && is_small_copy(&all[i]) && !copy_is_in_row(timeline, &all[i]))
            call->kind = CALL_SYNC;
    }
}

/* A wait right after a copy belongs to that copy, if one source line makes both or if the next copy
 * follows at once. */
static void classify_waits(struct timeline *timeline)
{
    EACH (const struct work, work, timeline->work) {
        struct call *wait = work->is_batched ? (struct call *)call_before(work->call) : NULL;
        if (wait && wait->kind == CALL_SYNC && call_before(wait) == work[-1].call)
            wait->kind = CALL_COPY;
    }
    EACH (struct call, call, timeline->calls) {
        const struct call *before = call_before(call);
        if (call->kind == CALL_SYNC && !call->has_work && before && before->kind == CALL_COPY &&
            before->site == call->site && call->site->place.file)
            call->kind = CALL_COPY;
    }
}

/* A wait guards data only after a copy to the host, or in a program that has managed memory. */
static void find_data_guards(struct timeline *timeline)
{
    EACH (const struct work, work, timeline->work)
        if (work->kind == WORK_COPY && work->direction == COPY_DTOH && work->call)
            work->call->guards_data = true;
    EACH (struct call, call, timeline->calls) {
        const struct call *before = call_before(call);
        call->guards_data |=
            timeline->has_managed_memory || (before && before->guards_data && !before->blocks);
    }
}

static bool are_in_order(const struct timeline *timeline, int first, int second)
{
    enum stream_kind a = timeline_stream_kind(timeline, first);
    enum stream_kind b = timeline_stream_kind(timeline, second);
    return first == second || (a == STREAM_DEFAULT && b != STREAM_NON_BLOCKING) ||
           (b == STREAM_DEFAULT && a != STREAM_NON_BLOCKING);
}

static bool uses_several_streams(const struct timeline *timeline)
{
    EACH (const struct work, work, timeline->work)
        if (!work->is_in_graph &&
            work->stream != g_array_index(timeline->work, struct work, 0).stream)
            return true;
    return false;
}

/* The trace does not show which kernel reads what another wrote. So any work after a wait, on
 * another stream, may depend on that wait. */
static void find_waits_between_streams(struct timeline *timeline)
{
    if (!uses_several_streams(timeline))
        return;
    struct call *calls = (struct call *)(void *)timeline->calls->data;
    struct latest {    /* the latest on a call's thread, up to that call; 0 is none */
        uint32_t work; /* an index, plus 1 */
        uint32_t wait; /* see timeline_call */
    } *all = g_new0(struct latest, timeline->calls->len);
    const struct work *works = (const struct work *)(void *)timeline->work->data;
    for (guint i = 0; i < timeline->work->len; i++)
        if (works[i].call && !works[i].is_in_graph)
            all[works[i].call - calls].work = i + 1;
    for (guint i = 0; i < timeline->calls->len; i++) {
        const struct latest before =
            calls[i].distance ? all[i - calls[i].distance] : (struct latest){0};
        const uint32_t awaited = before.wait ? all[before.wait - 1].work : 0;
        if (all[i].work && awaited &&
            !are_in_order(timeline, works[awaited - 1].stream, works[all[i].work - 1].stream))
            timeline_call(timeline, before.wait)->orders_streams = true;
        all[i].work = calls[i].has_work ? all[i].work : before.work;
        all[i].wait = calls[i].kind != CALL_SYNC ? before.wait : calls[i].has_work ? 0 : i + 1;
    }
    g_free(all);
}

static void find_concurrent_kernels(struct timeline *timeline)
{
    EACH (const struct device, device, timeline->devices) {
        struct work *longest = NULL; /* of the kernels so far, the one that ends last */
        EACH (struct work, work, timeline->work) {
            if (work->kind != WORK_KERNEL || work->device != device->ordinal)
                continue;
            int64_t overlap = longest ? MIN(longest->end, work->end) - work->start : 0;
            if (overlap > (work->end - work->start) / 4)
                work->is_concurrent = longest->is_concurrent = true;
            longest = longest && longest->end >= work->end ? longest : work;
        }
    }
}

struct kernel_use {
    int64_t launches, ns, first, last;
};

/* A kernel's first launch also loads it, which says nothing about the launches after it. */
static void find_steady_state(struct timeline *timeline)
{
    g_autoptr(GHashTable) uses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    int64_t total_ns = 0;
    int64_t last_end = 0;
    EACH (const struct work, work, timeline->work) {
        last_end = MAX(last_end, work->end);
        if (!work_has_shape(work))
            continue;
        struct kernel_use *use = g_hash_table_lookup(uses, work->shape->name);
        if (!use) {
            use = g_new0(struct kernel_use, 1);
            use->first = work->start;
            g_hash_table_insert(uses, (gpointer)work->shape->name, use);
            if (work->call && work->call->kind == CALL_LAUNCH)
                work->call->kind = CALL_LOADING;
        }
        use->launches++;
        use->ns += work->end - work->start;
        use->last = MAX(use->last, work->end);
        total_ns += work->end - work->start;
    }
    int64_t start = INT64_MAX;
    int64_t end = 0;
    GHashTableIter kernels;
    g_hash_table_iter_init(&kernels, uses);
    for (gpointer value; g_hash_table_iter_next(&kernels, NULL, &value);) {
        const struct kernel_use *use = value;
        if (use->launches >= STEADY_LAUNCHES ||
            (double)use->ns >= STEADY_TIME_SHARE * (double)total_ns) {
            start = MIN(start, use->first);
            end = MAX(end, use->last);
        }
    }
    if (end == 0 && timeline->work->len) { /* no kernel stands out, or there are only copies */
        start = g_array_index(timeline->work, struct work, 0).start;
        end = last_end;
    }
    timeline->steady_start = MIN(start, end);
    timeline->steady_end = end;
}

static void find_steady_state_of_mpi(struct timeline *timeline)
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

void timeline_classify(struct timeline *timeline)
{
    find_blocking_calls(timeline);
    classify_copies(timeline);
    classify_waits(timeline);
    find_data_guards(timeline);
    find_waits_between_streams(timeline);
    find_concurrent_kernels(timeline);
    if (timeline->work->len)
        find_steady_state(timeline);
    else
        find_steady_state_of_mpi(timeline);
}
