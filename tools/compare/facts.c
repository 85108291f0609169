#include "tools/compare/facts.h"

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/db/schema.h"
#include "tools/timeline/idle.h"

#define CYCLE_MAX 8
#define CYCLES_MIN 4

void facts_init(struct facts *facts)
{
    *facts =
        (struct facts){groups_new(sizeof(struct item)), .copies = groups_new(sizeof(struct item))};
}

void facts_clear(struct facts *facts)
{
    groups_clear(&facts->kernels);
    groups_clear(&facts->copies);
}

static void add_flaw(struct facts *facts, const struct process *process, const char *what,
                     const char *detail)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, (gpointer)process);
    g_autofree char *who = processes_label(alone);

    if (!facts->flaws[process->pass])
        facts->flaws[process->pass] = interned("%s%s%s", who, what, detail);
}

/* A probe leaves a note where it has missed something. */
static void read_flaws(struct facts *facts, struct db *db, const struct process *process)
{
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT coalesce(text, ''), text LIKE '%managed memory%' FROM note "
                 "WHERE probe IN ('cuda', 'memory', 'mpi') AND " OF_PROCESS("id"),
                 INT(process->base));
    while (db_next(db, row)) {
        if (db_int(row, 1))
            facts->lacks_migrations = true;
        else
            add_flaw(facts, process, ": ", db_text(row, 0));
    }
    row = DB_QUERY(db, "SELECT status FROM ending WHERE status <> 0 AND " OF_PROCESS("id"),
                   INT(process->base));
    while (db_next(db, row))
        add_flaw(facts, process, " exited with status ", db_text(row, 0));
}

static struct item *kernel_of(struct facts *facts, const struct shape *shape)
{
    struct item *item = groups_get(&facts->kernels, (struct group_key){.first = shape->name});
    item->name = shape->name;
    item->short_name = shape->short_name;
    item->site = item->site ? item->site : site_of(NULL, 0);
    return item;
}

static void visit_memory(void *state, struct db *db, const struct process *process)
{
    g_autoptr(GHashTable) shapes = shapes_read(db, process);
    /* clang-format off */
    sqlite3_stmt *row = DB_QUERY(db,
        "SELECT shape, -1, 0, 0 FROM sample WHERE " OF_PROCESS("id") " UNION ALL "
        "SELECT m.shape, x.space, total(x.sectors), total(x.ideal_sectors) FROM access x "
        "CROSS JOIN sample m ON m.id = x.sample WHERE " OF_PROCESS("x.id") " GROUP BY 1, 2",
        INT(process->base));
    /* clang-format on */
    while (db_next(db, row)) {
        const struct shape *shape = g_hash_table_lookup(shapes, AS_POINTER(db_int(row, 0)));
        int64_t space = db_int(row, 1);
        if (!shape)
            continue;
        struct item *item = kernel_of(state, shape);
        item->is_measured = true;
        if (space == SPACE_GLOBAL || space == SPACE_SHARED) {
            item->sectors[space] += sqlite3_column_double(row, 2);
            item->ideal[space] += sqlite3_column_double(row, 3);
        }
    }
    read_flaws(state, db, process);
}

static void visit_tables(void *state, struct db *db, const struct process *process)
{
    struct facts *facts = state;
    sqlite3_stmt *row = DB_QUERY(
        db,
        "SELECT total(amount) FROM managed_event WHERE kind <= ?2 AND amount > 0 AND " OF_PROCESS(
            "id"),
        INT(process->base), INT(MANAGED_DTOD));
    while (db_next(db, row)) {
        int64_t bytes = MIN(db_int(row, 0), INT64_C(1) << 50);
        facts->migrated_bytes += bytes;
        facts->link_bytes += bytes;
    }
    read_flaws(facts, db, process);
}

/* NULL for work that is not counted. */
static struct item *item_of(struct facts *facts, const struct work *work)
{
    if (work->is_hidden || work->kind == WORK_MEMSET)
        return NULL;
    const struct site *site = work->call ? work->call->site : site_of(NULL, 0);
    struct item *item =
        work->kind == WORK_COPY
            ? groups_get(&facts->copies, (struct group_key){site, NULL, work->direction,
                                                            work_passes_arguments(work)})
            : kernel_of(facts, work->shape);
    if (!item->ns.count && !item->own_count)
        item->site = site;
    if (work->kind == WORK_COPY)
        item->name = item->short_name = intern(direction_name(work->direction));
    return item;
}

static void count_work(struct facts *facts, const struct timeline *timeline)
{
    bool *has_launched = g_new0(bool, timeline->calls->len + 1);
    EACH (const struct work, work, timeline->work) {
        struct item *item = item_of(facts, work);
        if (!item)
            continue;
        item->own_count++;
        item->own_ns += (double)(work->end - work->start);
        if (work->kind == WORK_COPY) {
            item->bytes += work->copy->bytes;
            item->pageable_copies += work->is_pageable;
            facts->link_bytes +=
                copy_crosses_link(work) || work->direction == COPY_PTOP ? work->copy->bytes : 0;
            continue;
        }
        ptrdiff_t number = work->call ? work->call - timeline_call(timeline, 1) + 1 : 0;
        facts->launches += !has_launched[number];
        has_launched[number] = number != 0;
    }
    g_free(has_launched);
}

/* The times from every `cycle`th start to the next, in ten equal parts. */
static struct series cycles_of(const struct timeline *timeline, const GArray *starts, guint cycle)
{
    const int64_t *all = (const int64_t *)(void *)starts->data;
    struct series series = {0};
    guint count = starts->len ? (starts->len - 1) / cycle : 0;
    count -= count > SERIES_PARTS ? count % SERIES_PARTS : 0;
    for (size_t i = 0; i < count; i++) {
        int64_t start = all[i * cycle];
        int64_t end = all[(i + 1) * cycle];
        series_add(&series,
                   (double)(end - start - spans_within(&timeline->unrecorded, start, end)) / cycle,
                   (int64_t)i, count);
    }
    return series;
}

/* A step may hold several starts at uneven distances, which is a pattern and no spread. */
static void add_steps(struct facts *facts, const struct timeline *timeline, const GArray *starts)
{
    struct series best = cycles_of(timeline, starts, 1);
    for (guint cycle = 2; cycle <= CYCLE_MAX && starts->len > cycle * CYCLES_MIN; cycle++) {
        struct series other = cycles_of(timeline, starts, cycle);
        if (series_error(&other) < series_error(&best) / 2)
            best = other;
    }
    pool_add(&facts->steps, &best);
}

/* The kernel with the most time, of those that repeat, marks the steps. */
static void time_work(struct facts *facts, const struct timeline *timeline, GArray *starts)
{
    const struct item *anchor = NULL;
    EACH_POINTER (const struct item, item, facts->kernels.all)
        if (item->own_count > SERIES_PARTS_MIN && (!anchor || item->own_ns > anchor->own_ns))
            anchor = item;
    EACH (const struct work, work, timeline->work) {
        struct item *item = item_of(facts, work);
        if (item)
            series_add(&item->ns, (double)(work->end - work->start), item->own_seen++,
                       item->own_count);
        if (item && item == anchor)
            g_array_append_val(starts, work->start);
    }
    const struct groups *all[] = {&facts->kernels, &facts->copies};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        EACH_POINTER (struct item, item, all[i]->all) {
            item->own_count = item->own_seen = 0;
            item->own_ns = 0;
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

/* Without such a kernel, the MPI call that is made most often does. */
static void time_calls(struct facts *facts, const struct timeline *timeline, GArray *starts)
{
    struct groups sites = groups_new(sizeof(struct mpi_site));
    const struct mpi_site *anchor = NULL;
    bool calls_mpi = false;
    EACH (const struct call, call, timeline->calls) {
        facts->has_cuda_calls |= call->kind != CALL_MPI;
        if (call->kind != CALL_MPI)
            continue;
        calls_mpi = true;
        facts->mpi_ns += timeline_shown_ns(timeline, call->start, call->end);
        if (starts->len || !is_step_call(timeline, call))
            continue;
        struct mpi_site *site =
            groups_get(&sites, (struct group_key){call->site, call->function->name, 0, 0});
        site->count++;
        anchor = anchor && anchor->count >= site->count ? anchor : site;
    }
    facts->ranks += calls_mpi;
    EACH (const struct call, call, timeline->calls)
        if (anchor && call->site == anchor->key.first &&
            call->function->name == anchor->key.second && is_step_call(timeline, call))
            g_array_append_val(starts, call->end);
    groups_clear(&sites);
}

static void add_slice(void *state, const struct idle_slice *slice)
{
    struct facts *facts = state;
    facts->idle_ns += slice->cause == IDLE_OTHER_PROCESS ? 0 : slice->ns;
    facts->overhead_ns += slice->cause == IDLE_OVERHEAD ? slice->ns : 0;
}

static void visit_timeline(void *state, const struct timeline *timeline)
{
    struct facts *facts = state;
    g_autoptr(GArray) starts = ARRAY_OF(int64_t);
    count_work(facts, timeline);
    time_work(facts, timeline, starts);
    time_calls(facts, timeline, starts);
    add_steps(facts, timeline, starts);
    idle_explain(timeline, add_slice, facts);
    EACH (const struct device, device, timeline->devices)
        facts->device = device->name ? device->name : facts->device;
    facts->has_hashes |= timeline->has_hashes;
    facts->gpus += timeline->devices->len;
    facts->gpu_ns += timeline->devices->len * timeline_steady_ns(timeline);
    if (timeline->untimed)
        add_flaw(facts, timeline->process, " has events without valid times", "");
}

static void visit(void *state, const struct batch *batch)
{
    if (batch->timeline) {
        visit_tables(state, batch->db, batch->process);
        visit_timeline(state, batch->timeline);
    } else {
        visit_memory(state, batch->db, batch->process);
    }
}

static void finish(void *state, struct analysis_results *results)
{
    struct facts *facts = state;
    (void)results;
    EACH_POINTER (const struct item, item, facts->kernels.all)
        pool_add(&facts->kernel_ns, &item->ns);
    EACH_POINTER (const struct item, item, facts->copies.all)
        pool_add(&facts->copy_ns, &item->ns);
}

struct analysis_instance facts_analysis(struct facts *facts)
{
    static const struct analysis analysis = {"facts", SUBJECT_ALL,
                                             INPUT_MEMORY_PASS | INPUT_TIMELINE | INPUT_TABLES,
                                             .visit = visit, .finish = finish};
    return (struct analysis_instance){&analysis, facts};
}
