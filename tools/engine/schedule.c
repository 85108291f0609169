#include "tools/analyses/analysis.h"

#include <malloc.h>
#include <sys/stat.h>

#include "tools/analyses/summary/overview.h"
#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/engine/distributed/workers.h"
#include "tools/trace/filter.h"
#include "tools/trace/runs.h"

#define BYTES_PER_THREAD (48 << 20) /* of timelines that are read ahead */
#define BYTES_AHEAD_MAX (1 << 30)
#define BYTES_PER_STORED_BYTE 4     /* in a timeline and its graph, roughly */
#define REUSED_BYTES_MAX (32 << 20) /* of an array; malloc takes no more */

enum stage {
    STAGE_GRAPH,
    STAGE_IN_TURN, /* all analyses that do not visit apart */
    STAGE_SURVEY,
    STAGE_APART /* one for each that does */
};

struct scheduler {
    struct analysis_context *context;
    const struct analysis *const *analyses;
    GPtrArray *states;
    GArray *apart; /* guint: the indices of those that visit apart */
    bool reads_timelines;
    struct overview overview;
    struct sharing *sharing;
    int64_t *bytes; /* that each process will take */
    GError *error;
};

struct visit {
    const struct process *process;
    struct db *db;
    struct timeline *timeline; /* or NULL */
    struct links *part;
    void **gathered; /* by analysis */
};

static bool visit_memory(struct scheduler *scheduler, const struct process *process, GError **error)
{
    struct db *db = db_open(process->file);
    filter_rows(scheduler->context->selection->filter, db, process);
    for (guint i = 0; scheduler->analyses[i]; i++)
        if (scheduler->analyses[i]->visit_memory)
            scheduler->analyses[i]->visit_memory(scheduler->states->pdata[i], db, process);
    return db_close(db, error);
}

static void *prepare(void *state, guint index)
{
    const struct scheduler *scheduler = state;
    const struct selection *selection = scheduler->context->selection;
    const struct process *process = run_leader(selection->timeline) + index;
    if (!workers_count())
        run_read_ahead(selection->timeline, index + 2 * task_threads());
    struct visit *visit = g_new(struct visit, 1);
    *visit = (struct visit){process, db_open(process->file),
                            .gathered = g_new0(void *, scheduler->states->len)};
    if (scheduler->reads_timelines) {
        visit->timeline =
            workers_read(selection_whole(selection)->timeline, index, visit->db, process);
        if (!visit->timeline)
            visit->timeline = timeline_read(visit->db, process, scheduler->sharing);
        filter_timeline(selection->filter, visit->timeline);
        visit->part = links_make_part(scheduler->context->links, visit->timeline);
    }
    filter_rows(selection->filter, visit->db, process);
    for (guint i = 0; scheduler->analyses[i]; i++)
        if (scheduler->analyses[i]->gather)
            visit->gathered[i] = scheduler->analyses[i]->gather(visit->db, process);
    return visit;
}

static bool visit_in_turn(struct scheduler *scheduler, struct visit *visit)
{
    for (guint i = 0; scheduler->analyses[i]; i++) {
        const struct analysis *analysis = scheduler->analyses[i];
        if (analysis->take)
            analysis->take(scheduler->states->pdata[i], visit->gathered[i], visit->process);
        if (analysis->visit_tables)
            analysis->visit_tables(scheduler->states->pdata[i], visit->db, visit->process);
        if (analysis->visit_timeline && !analysis->visits_apart)
            analysis->visit_timeline(scheduler->states->pdata[i], visit->timeline);
    }
    return db_check(visit->db, &scheduler->error);
}

static bool pass(void *state, void *made, guint stage)
{
    struct scheduler *scheduler = state;
    struct visit *visit = made;
    if (stage == STAGE_IN_TURN)
        return visit_in_turn(scheduler, visit);
    if (!visit->timeline)
        return true;
    if (stage == STAGE_GRAPH) {
        links_take(scheduler->context->links, visit->part, visit->timeline);
    } else if (stage == STAGE_SURVEY) {
        host_codes_add(scheduler->context->host_codes, visit->timeline);
        overview_add(&scheduler->overview, visit->timeline);
    } else {
        guint i = g_array_index(scheduler->apart, guint, stage - STAGE_APART);
        scheduler->analyses[i]->visit_timeline(scheduler->states->pdata[i], visit->timeline);
    }
    return true;
}

static void drop(void *state, void *made)
{
    struct visit *visit = made;
    (void)state;
    g_clear_pointer(&visit->timeline, timeline_free);
    db_close(visit->db, NULL);
    g_free(visit->gathered);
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
    const struct selection *selection = scheduler->context->selection;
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

static bool visit_timelines(struct scheduler *scheduler, GError **error)
{
    const struct selection *selection = scheduler->context->selection;
    const guint count = selection->timeline->processes->len;
    const guint threads = task_threads() + workers_count();
    /* Fresh pages for each of many small timelines would cost more than reading it. */
    if (guess_bytes(scheduler) < REUSED_BYTES_MAX) {
        mallopt(M_MMAP_THRESHOLD, REUSED_BYTES_MAX);
        mallopt(M_TRIM_THRESHOLD, 2 * REUSED_BYTES_MAX);
    }
    scheduler->sharing = sharing_new(selection_whole(selection)->timeline);
    progress_start("reading processes", count);
    pipeline_run(&(struct pipeline){scheduler, count, STAGE_APART + scheduler->apart->len, threads,
                                    prepare, pass, drop, bytes_of,
                                    MIN((int64_t)threads * BYTES_PER_THREAD, BYTES_AHEAD_MAX)});
    sharing_free(scheduler->sharing);
    g_free(scheduler->bytes);
    malloc_trim(0);
    if (scheduler->error)
        g_propagate_error(error, scheduler->error);
    return !scheduler->error;
}

static bool visit_runs(struct scheduler *scheduler, GError **error)
{
    const struct selection *selection = scheduler->context->selection;
    bool ok = true;
    if (selection->memory)
        EACH (const struct process, process, selection->memory->processes)
            ok = ok && visit_memory(scheduler, process, error);
    if (!selection->timeline) {
        document_say(
            scheduler->context->document->warnings,
            "this is a memory pass alone, so there are no times and no savings; record the "
            "same command without --memory into the same trace");
        return ok;
    }
    return ok && visit_timelines(scheduler, error);
}

static void open_study(struct analysis_context *context)
{
    const struct run *run = context->selection->timeline;
    context->document->findings = ARRAY_OF(struct finding);
    context->links = run ? links_new(run, context->wants_path) : NULL;
    context->host_codes = host_codes_new();
    context->bounds = g_hash_table_new(NULL, NULL);
}

static void close_study(struct analysis_context *context)
{
    ranking_conclude(context);
    g_clear_pointer(&context->links, links_free);
    host_codes_free(context->host_codes);
    g_hash_table_destroy(context->bounds);
}

static void finish_all(const struct scheduler *scheduler, bool early)
{
    for (guint i = 0; scheduler->analyses[i]; i++)
        if (scheduler->analyses[i]->finishes_early == early)
            scheduler->analyses[i]->finish(scheduler->states->pdata[i], scheduler->context);
}

static void *finish_links(void *links)
{
    links_finish(links);
    return NULL;
}

bool analysis_run(struct analysis_context *context, const struct analysis *const *analyses,
                  GError **error)
{
    struct scheduler scheduler = {context, analyses, g_ptr_array_new(), ARRAY_OF(guint),
                                  .overview = overview_new()};
    for (; *analyses; analyses++) {
        if ((*analyses)->visits_apart)
            g_array_append_val(scheduler.apart, scheduler.states->len);
        g_ptr_array_add(scheduler.states, (*analyses)->start ? (*analyses)->start(context) : NULL);
        scheduler.reads_timelines |= (*analyses)->visit_timeline != NULL;
    }
    if (scheduler.reads_timelines)
        open_study(context);
    bool ok = visit_runs(&scheduler, error);
    GThread *task = context->links ? task_start(finish_links, context->links) : NULL;
    if (context->links)
        overview_tell(&scheduler.overview, context);
    finish_all(&scheduler, true);
    task_finish(task);
    finish_all(&scheduler, false);
    if (scheduler.reads_timelines)
        close_study(context);
    progress_stop();
    g_array_unref(scheduler.apart);
    overview_clear(&scheduler.overview);
    g_ptr_array_unref(scheduler.states);
    return ok;
}
