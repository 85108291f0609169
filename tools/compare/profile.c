/* The analysis that measures a run for `diff` and `check`. */
#include "tools/compare/profile.h"

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/timeline/idle.h"
#include "tools/trace/process_filter.h"

#define CYCLE_MAX 8 /* the most launches of the anchor that one step of the main loop may hold */
#define CYCLES_MIN 4
#define MIGRATED_BYTES_MAX 0x1p50 /* of one process; more is damage */

/* The first reason of each pass is kept. */
static void mark_incomplete(struct profile *profile, const struct process *process,
                            const char *reason)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, (gpointer)process);
    g_autofree char *who = processes_label(alone);
    if (!profile->incomplete[process->pass])
        profile->incomplete[process->pass] = interned("%s%s", who, reason);
}

static void read_notes(struct profile *profile, struct db *db, const struct process *process)
{
    DB_EACH (db, note, note, process->base) {
        profile->lacks_migrations |= note.code == NOTE_MIGRATIONS_MISSING;
        if (note.code == NOTE_EVENTS_MISSING)
            mark_incomplete(profile, process, interned(": %s", note.text ? note.text : ""));
    }
    DB_EACH (db, ending, ending, process->base)
        if (db_or(ending.status, 0))
            mark_incomplete(profile, process,
                            interned(" exited with status %" G_GINT64_FORMAT, ending.status));
}

static struct work_stats *kernel_of(struct profile *profile, const struct shape *shape)
{
    struct work_stats *stats =
        groups_get(&profile->kernels, (struct group_key){.first = shape->name});
    stats->name = shape->name;
    stats->short_name = shape->short_name;
    stats->site = stats->site ? stats->site : site_unknown();
    return stats;
}

static void add_accesses(struct profile *profile, const struct batch *batch)
{
    g_autoptr(GHashTable) kernels = g_hash_table_new(NULL, NULL); /* by the id of a launch */
    DB_EACH (batch->db, measured_launch, launch, batch->process->base) {
        const struct shape *shape = lookup_shape(batch->lookup, launch.shape);
        if (!shape || !filter_shows_shape(batch->filter, launch.shape))
            continue;
        struct work_stats *kernel = kernel_of(profile, shape);
        kernel->is_measured = true;
        g_hash_table_insert(kernels, AS_POINTER(launch.id), kernel);
    }
    DB_EACH (batch->db, access, row, batch->process->base) {
        struct work_stats *kernel = g_hash_table_lookup(kernels, AS_POINTER(row.launch));
        if (kernel && (row.space == SPACE_GLOBAL || row.space == SPACE_SHARED)) {
            kernel->sectors[row.space] += (double)row.sectors;
            kernel->ideal[row.space] += (double)row.ideal_sectors;
        }
    }
}

static void add_migrations(struct profile *profile, const struct batch *batch)
{
    double bytes = 0;
    DB_EACH (batch->db, managed_event, event, batch->process->base)
        if (event.kind <= MANAGED_DTOD && event.amount > 0 &&
            filter_shows_time(batch->filter, event.start_ns))
            bytes = MIN(bytes + (double)event.amount, MIGRATED_BYTES_MAX);
    profile->migrated_bytes += (int64_t)bytes;
    profile->link_bytes += (int64_t)bytes;
}

/* Returns NULL for memsets and for work that the filter hides. */
static struct work_stats *stats_of(struct profile *profile, const struct work *work)
{
    if (work->is_hidden || work->kind == WORK_MEMSET)
        return NULL;
    const struct site *site = work->call ? work->call->site : site_unknown();
    struct work_stats *stats =
        work->kind == WORK_COPY
            ? groups_get(&profile->copies, (struct group_key){site, NULL, work->direction,
                                                              work_passes_arguments(work)})
            : kernel_of(profile, work->shape);
    if (!stats->ns.count && !stats->own_count)
        stats->site = site;
    if (work->kind == WORK_COPY)
        stats->name = stats->short_name = intern(direction_name(work->direction));
    return stats;
}

static void count_work(struct profile *profile, const struct timeline *timeline)
{
    bool *has_launched = g_new0(bool, timeline->calls->len + 1);
    EACH (const struct work, work, timeline->work) {
        struct work_stats *stats = stats_of(profile, work);
        if (!stats)
            continue;
        stats->own_count++;
        stats->own_ns += (double)(work->end - work->start);
        if (work->kind == WORK_COPY) {
            stats->bytes += work->copy->bytes;
            stats->pageable_copies += work->is_pageable;
            profile->link_bytes +=
                copy_crosses_link(work) || work->direction == COPY_PTOP ? work->copy->bytes : 0;
            continue;
        }
        ptrdiff_t number = work->call ? work->call - timeline_call(timeline, 1) + 1 : 0;
        profile->launches += !has_launched[number];
        has_launched[number] = number != 0;
    }
    g_free(has_launched);
}

/* Measures the time from every `cycle`th start to the next, in ten parts of equal size. */
static struct series cycles_of(const struct timeline *timeline, const GArray *starts, guint cycle)
{
    const int64_t *all = (const int64_t *)(void *)starts->data;
    struct series series = {0};
    guint count = starts->len ? (starts->len - 1) / cycle : 0;
    count -= count > SERIES_PARTS ? count % SERIES_PARTS : 0;
    for (size_t i = 0; i < count; i++) {
        int64_t start = all[i * cycle];
        int64_t end = all[(i + 1) * cycle];
        series_add(&series, (double)timeline_recorded_ns(timeline, start, end) / cycle, (int64_t)i,
                   count);
    }
    return series;
}

/* One step may hold several starts at uneven distances. That regular pattern is not noise, so the
 * cycle with clearly the smallest error is taken for the step. */
static void add_steps(struct profile *profile, const struct timeline *timeline,
                      const GArray *starts)
{
    struct series best = cycles_of(timeline, starts, 1);
    for (guint cycle = 2; cycle <= CYCLE_MAX && starts->len > cycle * CYCLES_MIN; cycle++) {
        struct series other = cycles_of(timeline, starts, cycle);
        if (series_error(&other) < series_error(&best) / 2)
            best = other;
    }
    pool_add(&profile->steps, &best);
}

/* Times all work. The anchor is the repeated kernel with the most time: its starts mark the steps.
 */
static void time_work(struct profile *profile, const struct timeline *timeline, GArray *starts)
{
    const struct work_stats *anchor = NULL;
    EACH_POINTER (const struct work_stats, stats, profile->kernels.all)
        if (stats->own_count > SERIES_PARTS_MIN && (!anchor || stats->own_ns > anchor->own_ns))
            anchor = stats;
    EACH (const struct work, work, timeline->work) {
        struct work_stats *stats = stats_of(profile, work);
        if (stats)
            series_add(&stats->ns, (double)(work->end - work->start), stats->own_seen++,
                       stats->own_count);
        if (stats && stats == anchor)
            g_array_append_val(starts, work->start);
    }
    const struct groups *all[] = {&profile->kernels, &profile->copies};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        EACH_POINTER (struct work_stats, stats, all[i]->all) {
            stats->own_count = stats->own_seen = 0;
            stats->own_ns = 0;
        }
    }
}

struct mpi_site {
    struct group_key key;
    int64_t count;
};

static bool is_step_call(const struct timeline *timeline, const struct call *call)
{
    return call->kind == CALL_MPI && !call->is_hidden && !call->is_poll &&
           timeline_is_steady(timeline, call->start);
}

/* Times the MPI calls. If no kernel marks the steps, the most frequent MPI call marks them. */
static void time_calls(struct profile *profile, const struct timeline *timeline, GArray *starts)
{
    struct groups sites = groups_new(sizeof(struct mpi_site));
    const struct mpi_site *anchor = NULL;
    bool calls_mpi = false;
    EACH (const struct call, call, timeline->calls) {
        profile->has_cuda_calls |= call->kind != CALL_MPI;
        if (call->kind != CALL_MPI)
            continue;
        calls_mpi = true;
        profile->mpi_ns += timeline_shown_ns(timeline, call->start, call->end);
        if (starts->len || !is_step_call(timeline, call))
            continue;
        struct mpi_site *site =
            groups_get(&sites, (struct group_key){call->site, call->function->name, 0, 0});
        site->count++;
        anchor = anchor && anchor->count >= site->count ? anchor : site;
    }
    profile->ranks += calls_mpi;
    profile->has_nccl_ops |= timeline->nccl_ops->len > 0;
    EACH (const struct work, work, timeline->work)
        profile->has_nccl_kernels |= work->kind == WORK_COMMUNICATION;
    EACH (const struct call, call, timeline->calls)
        if (anchor && call->site == anchor->key.first &&
            call->function->name == anchor->key.second && is_step_call(timeline, call))
            g_array_append_val(starts, call->end);
    groups_clear(&sites);
}

static void add_slice(void *state, const struct idle_slice *slice)
{
    struct profile *profile = state;
    profile->idle_ns += idle_cause_is_busy(slice->cause) ? 0 : slice->ns;
    profile->overhead_ns += slice->cause == IDLE_OVERHEAD ? slice->ns : 0;
}

static void add_timeline(struct profile *profile, const struct timeline *timeline)
{
    g_autoptr(GArray) starts = ARRAY_OF(int64_t);
    count_work(profile, timeline);
    time_work(profile, timeline, starts);
    time_calls(profile, timeline, starts);
    add_steps(profile, timeline, starts);
    idle_explain(timeline, add_slice, profile);
    EACH (const struct device, device, timeline->devices)
        profile->device = device->name ? device->name : profile->device;
    profile->has_hashes |= timeline->has_hashes;
    profile->gpus += timeline->devices->len;
    profile->gpu_ns += timeline->devices->len * timeline_steady_ns(timeline);
    if (timeline->untimed)
        mark_incomplete(profile, timeline->process, " has events without valid times");
}

static void visit(void *state, const struct batch *batch)
{
    read_notes(state, batch->db, batch->process);
    if (batch->timeline) {
        add_migrations(state, batch);
        add_timeline(state, batch->timeline);
    } else {
        add_accesses(state, batch);
    }
}

static void finish(void *state, struct analysis_results *results G_GNUC_UNUSED)
{
    struct profile *profile = state;
    EACH_POINTER (const struct work_stats, stats, profile->kernels.all)
        pool_add(&profile->kernel_ns, &stats->ns);
    EACH_POINTER (const struct work_stats, stats, profile->copies.all)
        pool_add(&profile->copy_ns, &stats->ns);
}

struct analysis_instance profile_start(struct profile *profile)
{
    static const struct analysis analysis = {
        "profile", SUBJECT_ALL, INPUT_PASS(PASS_MEMORY) | INPUT_TIMELINE | INPUT_TABLES,
        .visit = visit, .finish = finish};
    document_init(&profile->report);
    profile->kernels = groups_new(sizeof(struct work_stats));
    profile->copies = groups_new(sizeof(struct work_stats));
    return (struct analysis_instance){&analysis, profile};
}

void profile_clear(struct profile *profile)
{
    if (!profile->report.fields)
        return;
    document_clear(&profile->report);
    groups_clear(&profile->kernels);
    groups_clear(&profile->copies);
}
