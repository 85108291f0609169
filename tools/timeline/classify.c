/* Decides what each call is for. */
#include "tools/timeline/reader.h"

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

void timeline_classify(struct timeline *timeline)
{
    find_blocking_calls(timeline);
    classify_copies(timeline);
    classify_waits(timeline);
    find_data_guards(timeline);
    find_waits_between_streams(timeline);
    find_concurrent_kernels(timeline);
}
