#include "tools/engine/schedule.h"

#include <malloc.h>
#include <sys/stat.h>

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/engine/distributed/workers.h"
#include "tools/engine/ranking.h"
#include "tools/trace/filter.h"
#include "tools/trace/runs.h"

#define BYTES_PER_THREAD (48 << 20) /* of timelines that are read ahead */
#define BYTES_AHEAD_MAX (1 << 30)
#define BYTES_PER_STORED_BYTE 4     /* in a timeline and its graph, roughly */
#define REUSED_BYTES_MAX (32 << 20) /* of an array; malloc takes no more */

enum stage {
    STAGE_GRAPH,
    STAGE_TABLES,
    STAGE_OWN /* the first of the stages that have one analysis each */
};

struct scheduler {
    struct analysis_results results;
    const struct selection *selection;
    GArray *instances;
    GPtrArray *own_stages; /* the instances that need the timeline and no tables */
    bool reads_timelines;
    struct sharing *sharing;
    int64_t *bytes; /* that each process will take */
};

struct visit {
    const struct process *process;
    struct db *db;
    struct timeline *timeline; /* or NULL */
    struct links *part;
};

/* Visits the analyses whose needs have the bits `wanted` and none of the bits `unwanted`. */
static void visit_each(const struct scheduler *scheduler, const struct visit *visit,
                       unsigned wanted, unsigned unwanted)
{
    const struct batch batch = {visit->process, visit->db, visit->timeline, true, true};
    EACH (const struct analysis_instance, instance, scheduler->instances)
        if ((instance->analysis->needs & (wanted | unwanted)) == wanted)
            instance->analysis->visit(instance->state, &batch);
}

static void visit_memory_run(struct scheduler *scheduler)
{
    EACH (const struct process, process, scheduler->selection->memory->processes) {
        struct visit visit = {process, .db = db_open(process->file)};
        filter_rows(scheduler->selection->filter, visit.db, process);
        visit_each(scheduler, &visit, INPUT_MEMORY_PASS, 0);
        if (!db_close(visit.db, &scheduler->results.error))
            return;
    }
}

static void *prepare(void *state, guint index)
{
    const struct scheduler *scheduler = state;
    const struct selection *selection = scheduler->selection;
    const struct process *process = run_leader(selection->timeline) + index;
    if (!workers_count())
        run_read_ahead(selection->timeline, index + 2 * task_threads());
    struct visit *visit = g_new(struct visit, 1);
    *visit = (struct visit){process, .db = db_open(process->file)};
    if (scheduler->reads_timelines) {
        visit->timeline =
            workers_read(selection_whole(selection)->timeline, index, visit->db, process);
        if (!visit->timeline)
            visit->timeline = timeline_read(visit->db, process, scheduler->sharing);
        filter_timeline(selection->filter, visit->timeline);
        visit->part = links_make_part(scheduler->results.links, visit->timeline);
    }
    filter_rows(selection->filter, visit->db, process);
    visit_each(scheduler, visit, INPUT_ANY_ORDER, 0);
    return visit;
}

static bool pass(void *state, void *made, guint stage)
{
    struct scheduler *scheduler = state;
    struct visit *visit = made;
    if (stage == STAGE_TABLES) {
        visit_each(scheduler, visit, INPUT_TABLES, INPUT_ANY_ORDER);
        return db_check(visit->db, &scheduler->results.error);
    }
    if (stage >= STAGE_OWN) {
        const struct analysis_instance *instance = scheduler->own_stages->pdata[stage - STAGE_OWN];
        instance->analysis->visit(
            instance->state, &(struct batch){visit->process, NULL, visit->timeline, true, true});
    } else if (visit->timeline) {
        links_take(scheduler->results.links, visit->part, visit->timeline);
    }
    return true;
}

static void drop(void *state, void *made)
{
    struct visit *visit = made;
    (void)state;
    g_clear_pointer(&visit->timeline, timeline_free);
    db_close(visit->db, NULL);
    g_free(visit);
    progress_add(1);
}

static int64_t bytes_of(void *state, guint index)
{
    return ((const struct scheduler *)state)->bytes[index];
}

/* By the size of its file, which it may share with others. Returns the most. */
static int64_t guess_bytes(struct scheduler *scheduler)
{
    const struct selection *selection = scheduler->selection;
    const struct run *run = selection->timeline;
    g_autoptr(GHashTable) sharers = g_hash_table_new(NULL, NULL);
    int64_t most = 0;
    EACH (const struct process, process, selection_whole(selection)->timeline->processes)
        g_hash_table_insert(sharers, (gpointer)process->file,
                            AS_POINTER(AS_NUMBER(g_hash_table_lookup(sharers, process->file)) + 1));
    scheduler->bytes = g_new0(int64_t, run->processes->len);
    for (guint i = 0; scheduler->reads_timelines && i < run->processes->len; i++) {
        const char *file = run_leader(run)[i].file;
        struct stat info;
        if (stat(file, &info) == 0)
            scheduler->bytes[i] = BYTES_PER_STORED_BYTE * info.st_size /
                                  MAX(1, AS_NUMBER(g_hash_table_lookup(sharers, file)));
        most = MAX(most, scheduler->bytes[i]);
    }
    return most;
}

static void visit_timeline_run(struct scheduler *scheduler)
{
    const struct selection *selection = scheduler->selection;
    const guint count = selection->timeline->processes->len;
    const guint threads = task_threads() + workers_count();
    /* Fresh pages for each of many small timelines would cost more than reading it. */
    if (guess_bytes(scheduler) < REUSED_BYTES_MAX) {
        mallopt(M_MMAP_THRESHOLD, REUSED_BYTES_MAX);
        mallopt(M_TRIM_THRESHOLD, 2 * REUSED_BYTES_MAX);
    }
    scheduler->sharing = sharing_new(selection_whole(selection)->timeline);
    progress_start("reading processes", count);
    pipeline_run(&(struct pipeline){scheduler, count, STAGE_OWN + scheduler->own_stages->len,
                                    threads, prepare, pass, drop, bytes_of,
                                    MIN((int64_t)threads * BYTES_PER_THREAD, BYTES_AHEAD_MAX)});
    sharing_free(scheduler->sharing);
    g_free(scheduler->bytes);
    malloc_trim(0);
}

static void start_all(struct scheduler *scheduler)
{
    struct analysis_results *results = &scheduler->results;
    const struct run *run = scheduler->selection->timeline;
    EACH (struct analysis_instance, instance, scheduler->instances) {
        const struct analysis *analysis = instance->analysis;
        if (analysis->start)
            instance->state = analysis->start(results->context);
        if ((analysis->needs & (INPUT_TIMELINE | INPUT_TABLES)) == INPUT_TIMELINE)
            g_ptr_array_add(scheduler->own_stages, instance);
        if (analysis->detail == DETAIL_FINDINGS && !results->document->findings)
            results->document->findings = ARRAY_OF(struct finding);
        scheduler->reads_timelines |= (analysis->needs & (INPUT_TIMELINE | INPUT_GRAPH)) != 0;
    }
    if (scheduler->reads_timelines && run)
        results->links = links_new(run, results->context->has_episodes);
}

static void *finish_links(void *links)
{
    links_finish(links);
    return NULL;
}

static void finish_all(struct scheduler *scheduler)
{
    struct analysis_results *results = &scheduler->results;
    GThread *linking = results->links ? task_start(finish_links, results->links) : NULL;
    EACH (const struct analysis_instance, instance, scheduler->instances) {
        if (instance->analysis->needs & INPUT_GRAPH)
            g_clear_pointer(&linking, task_finish);
        instance->analysis->finish(instance->state, results);
    }
    task_finish(linking);
    if (scheduler->reads_timelines)
        ranking_conclude(results);
    g_clear_pointer(&results->links, links_free);
    g_clear_pointer(&results->host_codes, host_codes_free);
}

bool schedule_run(const struct analysis_context *context, GArray *instances,
                  struct document *document, GError **error)
{
    g_autoptr(GArray) candidates = ARRAY_OF(struct candidate);
    g_autoptr(GHashTable) kernel_limits = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) own_stages = g_ptr_array_new();
    struct scheduler scheduler = {{context, document, candidates, .kernel_limits = kernel_limits},
                                  context->selection,
                                  instances,
                                  .own_stages = own_stages};
    start_all(&scheduler);
    if (context->selection->memory)
        visit_memory_run(&scheduler);
    if (!context->selection->timeline)
        warnings_add(
            document->warnings, WARNING_MEMORY_PASS_ALONE,
            "this is a memory pass alone, so there are no times and no savings; record the "
            "same command without --memory into the same trace");
    else if (!scheduler.results.error)
        visit_timeline_run(&scheduler);
    finish_all(&scheduler);
    progress_stop();
    if (scheduler.results.error)
        g_propagate_error(error, scheduler.results.error);
    return !scheduler.results.error;
}
