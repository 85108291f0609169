/* The rows of a process's GPUs: idle time by cause, each stream's work, and managed memory. */
#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/db/schema.h"
#include "tools/output/view/scene.h"
#include "tools/timeline/idle.h"

#define STREAM_ROWS_MAX 32 /* of a device; further streams share a row */
#define PART_SHARE_MIN 0.1 /* of a gap; a smaller cause is drawn as the largest one */
#define PART_MIN_NS 2000

struct part { /* of a gap */
    enum idle_cause cause;
    int64_t ns;
    struct idle_slice largest;
};

struct gap {
    struct scene *scene;
    const struct process *process;
    int device;
    int64_t start, end;
    struct part parts[IDLE_CAUSE_COUNT];
    int count;
};

static enum hue hue_of(enum idle_cause cause)
{
    switch (cause) {
    case IDLE_HOST_WORK:
        return HUE_HOST;
    case IDLE_LAUNCH:
        return HUE_LAUNCH;
    case IDLE_ALLOCATION:
    case IDLE_PAGING:
        return HUE_ALLOCATION;
    case IDLE_SYNC:
    case IDLE_STREAM:
    case IDLE_DEFAULT_STREAM:
        return HUE_SYNC;
    case IDLE_MPI:
        return HUE_MPI;
    case IDLE_COPY:
        return HUE_COPY;
    default:
        return HUE_OTHER;
    }
}

enum hue gpu_rows_cause_hue(const char *cause)
{
    for (enum idle_cause known = 0; known < IDLE_CAUSE_COUNT; known++)
        if (g_strcmp0(cause, idle_cause_name(known)) == 0)
            return hue_of(known);
    return HUE_OTHER;
}

/* Roughly when, which is all that a slice tells. Host work comes before the call that it names. */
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

/* The causes share the gap in proportion. */
static void draw_gap(struct gap *gap)
{
    if (!gap->count)
        return;
    struct row *row = *scene_place(gap->scene, gap->process, ROW_IDLE, gap->device);
    double stretch = (double)(gap->end - gap->start) / (double)merge_small_parts(gap);
    int64_t done = 0;
    qsort(gap->parts, (size_t)gap->count, sizeof *gap->parts, by_moment);
    for (const struct part *part = gap->parts; part < gap->parts + gap->count; part++) {
        const struct call *call = part->largest.call;
        struct label label = {idle_cause_name(part->cause), NULL, call ? call->site : NULL,
                              hue_of(part->cause)};
        if (call)
            label.detail = part->cause == IDLE_HOST_WORK || part->cause == IDLE_PAGING
                               ? "before the call at this line"
                               : call->function->name;
        if (part->ns)
            scene_add_mark(gap->scene, row,
                           (struct mark){gap->start + llround(stretch * (double)done),
                                         gap->start + llround(stretch * (double)(done + part->ns)),
                                         .label = scene_label(gap->scene, label)});
        done += part->ns;
    }
    gap->count = 0;
}

static void add_slice(void *state, const struct idle_slice *slice)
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

static struct row *add_stream_row(struct scene *scene, const struct timeline *timeline, int stream)
{
    const char *name = NULL;
    sqlite3_stmt *row =
        DB_QUERY(timeline->db, "SELECT handle FROM stream WHERE stream = ?2 AND " OF_PROCESS("id"),
                 INT(timeline->process->base), INT(stream));
    while (db_next(timeline->db, row))
        name = host_rows_given_name(timeline, "stream", db_int(row, 0));
    if (!name && timeline_stream_kind(timeline, stream) == STREAM_DEFAULT)
        name = "default";
    return scene_add_row(scene, timeline->process, ROW_STREAM, "stream %d%s%s", stream,
                         name ? ", " : "", name ? name : "");
}

static void add_device_rows(struct scene *scene, const struct timeline *timeline, int device)
{
    const struct process *process = timeline->process;
    struct row *idle = scene_add_row(scene, process, ROW_IDLE, "GPU %d idle", device);
    struct row *others = NULL;
    int count = 0;
    *scene_place(scene, process, ROW_IDLE, device) = idle;
    EACH (const struct work, work, timeline->work) {
        if (work->device != device || work->is_hidden)
            continue;
        struct row **row =
            scene_place(scene, process, ROW_STREAM, stream_number(device, work->stream));
        if (*row)
            continue;
        if (count++ < STREAM_ROWS_MAX) {
            *row = add_stream_row(scene, timeline, work->stream);
            continue;
        }
        others = others ? others : scene_add_row(scene, process, ROW_STREAM, "other streams");
        *row = others;
        scene->folded_streams++;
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

static void add_work(struct scene *scene, const struct timeline *timeline, GHashTable *descriptions,
                     const struct work *work)
{
    static const char *const copies[] = {[COPY_HTOD] = "copy to GPU",
                                         [COPY_DTOH] = "copy to host",
                                         [COPY_DTOD] = "copy on GPU",
                                         [COPY_PTOP] = "copy between GPUs",
                                         [COPY_HTOH] = "copy on host"};
    const struct process *process = timeline->process;
    struct label label = {"memset", NULL, work->call ? work->call->site : NULL, HUE_COPY};
    struct mark mark = {.start = work->start, .end = work->end};
    if (work->kind == WORK_COPY) {
        label.name = copies[work->direction];
        label.detail = work->is_pageable ? "through pageable host memory" : NULL;
        mark.bytes = work->copy->bytes;
    } else if (work->kind != WORK_MEMSET) {
        label.name = work->shape->short_name;
        label.detail = describe(descriptions, work->shape);
        label.hue = work->kind == WORK_KERNEL ? HUE_KERNEL : HUE_MPI;
    }
    mark.label = scene_label(scene, label);
    if (work->call && !work->call->is_hidden) {
        mark.from = (*scene_place(scene, process, ROW_THREAD, work->call->thread))->id;
        mark.lead_ns =
            scene_time(scene, process, work->start) - scene_time(scene, process, work->call->start);
    }
    scene_add_mark(
        scene, *scene_place(scene, process, ROW_STREAM, stream_number(work->device, work->stream)),
        mark);
}

static void add_managed_row(struct scene *scene, const struct timeline *timeline)
{
    static const char *const names[] = {[MANAGED_HTOD] = "pages move to GPU",
                                        [MANAGED_DTOH] = "pages move to host",
                                        [MANAGED_DTOD] = "pages move between GPUs",
                                        [MANAGED_CPU_FAULT] = "page fault on host",
                                        [MANAGED_GPU_FAULT] = "page faults on GPU"};
    struct row *managed = NULL;
    sqlite3_stmt *row =
        DB_QUERY(timeline->db,
                 "SELECT kind, start_ns, duration_ns, amount, stack FROM managed_event "
                 "WHERE start_ns BETWEEN ?2 AND ?3 AND kind BETWEEN 0 AND ?4 "
                 "AND " OF_PROCESS("id") " ORDER BY 2",
                 INT(timeline->process->base), INT(timeline->process->start), INT(TIME_MAX),
                 INT(MANAGED_GPU_FAULT));
    while (db_next(timeline->db, row)) {
        bool moves = db_int(row, 0) < MANAGED_CPU_FAULT;
        struct label label = {names[db_int(row, 0)], NULL, site_of(timeline->sites, db_int(row, 4)),
                              moves ? HUE_COPY : HUE_ALLOCATION};
        if (!managed)
            managed = scene_add_row(scene, timeline->process, ROW_MANAGED, "managed memory");
        scene_add_mark(
            scene, managed,
            (struct mark){db_int(row, 1), db_int(row, 1) + CLAMP(db_int(row, 2), 0, DURATION_MAX),
                          scene_label(scene, label), .bytes = moves ? db_int(row, 3) : 0});
    }
}

void gpu_rows_add(struct scene *scene, const struct timeline *timeline)
{
    g_autoptr(GHashTable) descriptions = g_hash_table_new(NULL, NULL);
    struct gap gap = {.scene = scene, .process = timeline->process};
    EACH (const struct device, device, timeline->devices)
        add_device_rows(scene, timeline, device->ordinal);
    idle_explain(timeline, add_slice, &gap);
    draw_gap(&gap);
    EACH (const struct work, work, timeline->work)
        if (!work->is_hidden)
            add_work(scene, timeline, descriptions, work);
    add_managed_row(scene, timeline);
}
