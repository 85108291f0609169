/* The rows of a process's GPUs: idle time by cause, each stream's work, and managed memory. */
#include "tools/base/texts.h"
#include "tools/output/view/rows.h"
#include "tools/timeline/idle.h"

#define STREAM_ROWS_MAX 32 /* further streams of a device share a row */
#define PART_SHARE_MIN 0.1 /* a cause with less of a gap is drawn as the gap's main cause */
#define PART_MIN_NS 2000

struct part { /* the time of one cause in a gap */
    enum idle_cause cause;
    int64_t ns;
    struct idle_slice largest;
};

struct gap {
    struct page *page;
    int device;
    int64_t start, end;
    struct part parts[IDLE_CAUSE_COUNT];
    int count;
};

static enum hue hue_of(enum idle_cause cause)
{
    static const enum hue hues[IDLE_CAUSE_COUNT] = {[IDLE_HOST_WORK] = HUE_HOST,
                                                    [IDLE_LAUNCH] = HUE_LAUNCH,
                                                    [IDLE_ALLOCATION] = HUE_ALLOCATION,
                                                    [IDLE_PAGING] = HUE_ALLOCATION,
                                                    [IDLE_SYNC] = HUE_SYNC,
                                                    [IDLE_STREAM] = HUE_SYNC,
                                                    [IDLE_DEFAULT_STREAM] = HUE_SYNC,
                                                    [IDLE_MPI] = HUE_MPI,
                                                    [IDLE_COPY] = HUE_COPY};
    return hues[cause] == HUE_KERNEL ? HUE_OTHER
                                     : hues[cause]; /* HUE_KERNEL is 0: not in the table */
}

json_t *gpu_rows_cause_hues(void)
{
    json_t *hues = json_object();
    for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        json_object_set_new(hues, idle_cause_name(cause), json_integer(hue_of(cause)));
    return hues;
}

/* Estimates when a part of a gap happened, from the call that it is blamed on. Host work comes
 * before that call. */
static int64_t moment_of(const struct part *part)
{
    const struct call *call = part->largest.call;
    return !call                                                         ? INT64_MAX
           : part->cause == IDLE_HOST_WORK || part->cause == IDLE_PAGING ? call->start
                                                                         : call->end;
}

static int by_moment(const void *a, const void *b)
{
    int order = COMPARE(moment_of(a), moment_of(b));
    return order ? order
                 : COMPARE(((const struct part *)a)->cause, ((const struct part *)b)->cause);
}

static int64_t merge_small_parts(struct gap *gap)
{
    struct part *largest = gap->parts;
    int64_t total = 0;
    for (struct part *part = gap->parts; part < gap->parts + gap->count; part++) {
        total += part->ns;
        largest = part->ns > largest->ns ? part : largest;
    }
    for (struct part *part = gap->parts; part < gap->parts + gap->count; part++) {
        if (part != largest &&
            (double)part->ns < MAX(PART_MIN_NS, PART_SHARE_MIN * (double)total)) {
            largest->ns += part->ns;
            part->ns = 0;
        }
    }
    return total;
}

/* Each cause gets a share of the gap's width in proportion to its time. */
static void draw_gap(struct gap *gap)
{
    if (!gap->count)
        return;
    struct row *row = *page_row_slot(gap->page, ROW_IDLE, gap->device);
    double stretch = (double)(gap->end - gap->start) / (double)merge_small_parts(gap);
    int64_t done = 0;
    qsort(gap->parts, (size_t)gap->count, sizeof *gap->parts, by_moment);
    for (const struct part *part = gap->parts; part < gap->parts + gap->count; part++) {
        const struct call *call = part->largest.call;
        struct label label = {idle_cause_name(part->cause), NULL, call ? call->site : NULL,
                              .hue = hue_of(part->cause)};
        if (call)
            label.detail = part->cause == IDLE_HOST_WORK || part->cause == IDLE_PAGING
                               ? "before the call at this line"
                               : call->function->name;
        if (part->ns)
            page_add_slice(
                gap->page, row, label,
                (struct slice){.start = gap->start + llround(stretch * (double)done),
                               .end = gap->start + llround(stretch * (double)(done + part->ns))});
        done += part->ns;
    }
    gap->count = 0;
}

static void add_idle_slice(void *state, const struct idle_slice *slice)
{
    struct gap *gap = state;
    if (slice->device != gap->device || slice->gap_start != gap->start)
        draw_gap(gap);
    gap->device = slice->device;
    gap->start = slice->gap_start;
    gap->end = slice->gap_end;
    struct part *part = gap->parts;
    while (part < gap->parts + gap->count && part->cause != slice->cause)
        part++;
    if (part == gap->parts + gap->count)
        gap->parts[gap->count++] = (struct part){.cause = slice->cause};
    part->ns += slice->ns;
    if (slice->ns > part->largest.ns)
        part->largest = *slice;
}

static struct row *add_stream_row(struct page *page, int stream)
{
    const char *name = events_stream_name(&page->reader, stream);
    if (!name && timeline_stream_kind(page->timeline, stream) == STREAM_DEFAULT)
        name = "default";
    return page_add_row(page, ROW_STREAM,
                        interned("stream %d%s%s", stream, name ? ", " : "", name ? name : ""));
}

static void add_device_rows(struct page *page, int device)
{
    struct row *idle = page_add_row(page, ROW_IDLE, interned("GPU %d idle", device));
    struct row *others = NULL;
    int count = 0;
    *page_row_slot(page, ROW_IDLE, device) = idle;
    EACH (const struct work, work, page->timeline->work) {
        if (work->device != device || work->is_hidden)
            continue;
        struct row **row = page_row_slot(page, ROW_STREAM, stream_number(device, work->stream));
        if (!*row && count++ < STREAM_ROWS_MAX) {
            *row = add_stream_row(page, work->stream);
        } else if (!*row) {
            *row = others = others ? others : page_add_row(page, ROW_STREAM, "other streams");
            page->folded_streams++;
        }
    }
}

static const char *describe(GHashTable *known, const struct shape *shape)
{
    const char *words = g_hash_table_lookup(known, shape);
    if (words)
        return words;
    words = interned("grid %.0f × %.0f × %.0f, block %.0f × %.0f × %.0f%s%s",
                     (double)shape->grid[0], (double)shape->grid[1], (double)shape->grid[2],
                     (double)shape->block[0], (double)shape->block[1], (double)shape->block[2],
                     shape->name == shape->short_name ? "" : "\n",
                     shape->name == shape->short_name ? "" : shape->name);
    g_hash_table_insert(known, (gpointer)shape, (gpointer)words);
    return words;
}

static void add_work(struct page *page, GHashTable *descriptions, const struct work *work)
{
    static const char *const copies[] = {[COPY_HTOD] = "copy to GPU",
                                         [COPY_DTOH] = "copy to host",
                                         [COPY_DTOD] = "copy on GPU",
                                         [COPY_PTOP] = "copy between GPUs",
                                         [COPY_HTOH] = "copy on host"};
    const struct process *process = page->reader.process;
    struct label label = {"memset", NULL, work->call ? work->call->site : NULL, .hue = HUE_COPY};
    struct slice slice = {.start = work->start, .end = work->end};
    if (work->kind == WORK_COPY) {
        label.name = copies[work->direction];
        label.detail = work->is_pageable ? "through pageable host memory" : NULL;
        slice.bytes = work->copy->bytes;
    } else if (work->kind != WORK_MEMSET) {
        label.name = work->shape->short_name;
        label.detail = describe(descriptions, work->shape);
        label.hue = work->kind == WORK_KERNEL ? HUE_KERNEL : HUE_MPI;
    }
    if (work->call && !work->call->is_hidden) {
        slice.from = (*page_row_slot(page, ROW_THREAD, work->call->thread))->id;
        slice.lead_ns =
            page_time(page, process, work->start) - page_time(page, process, work->call->start);
    }
    page_add_slice(page,
                   *page_row_slot(page, ROW_STREAM, stream_number(work->device, work->stream)),
                   label, slice);
}

static void add_managed_event(void *state, const struct event *event)
{
    static const char *const names[] = {[MANAGED_HTOD] = "pages move to GPU",
                                        [MANAGED_DTOH] = "pages move to host",
                                        [MANAGED_DTOD] = "pages move between GPUs",
                                        [MANAGED_CPU_FAULT] = "page fault on host",
                                        [MANAGED_GPU_FAULT] = "page faults on GPU"};
    struct page *page = state;
    struct row **row = page_row_slot(page, ROW_MANAGED, 0);
    struct label label = {names[event->managed_kind],
                          .site = lookup_site(page->reader.lookup, event->stack),
                          .hue = event->kind == EVENT_MIGRATION ? HUE_COPY : HUE_ALLOCATION};
    *row = *row ? *row : page_add_row(page, ROW_MANAGED, "managed memory");
    page_add_slice(page, *row, label,
                   (struct slice){event->start, event_end(event, page->reader.process),
                                  .bytes = event->arguments[0].number});
}

void gpu_rows_add(struct page *page)
{
    g_autoptr(GHashTable) descriptions = g_hash_table_new(NULL, NULL);
    struct gap gap = {.page = page};
    EACH (const struct device, device, page->timeline->devices)
        add_device_rows(page, device->ordinal);
    idle_explain(page->timeline, add_idle_slice, &gap);
    draw_gap(&gap);
    EACH (const struct work, work, page->timeline->work)
        if (!work->is_hidden)
            add_work(page, descriptions, work);
    events_each(&page->reader, EVENT_MIGRATION | EVENT_PAGE_FAULT, true, add_managed_event, page);
}
