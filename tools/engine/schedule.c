/* Reads the selected runs once, and hands each process to the analyses that need it.
 *
 * Many processes are analysed at once, on threads or on other ranks, and their digests are added up
 * in order. Each analysis that cannot work that way is a later stage of the pipeline. Those that
 * read tables share a stage, because a batch has one connection. The processes' graphs are linked
 * while the first analyses finish, until one needs the graph. */

#include "libtrace/format/settings.h"
#include "tools/base/progress.h"
#include "tools/engine/internal.h"
#include "tools/engine/remote.h"
#include "tools/engine/shares.h"
#include "tools/trace/runs.h"

enum stage {
    STAGE_DIGESTS,
    STAGE_TABLES,
    STAGE_OWN /* the first of the stages that have one analysis each */
};

struct scheduler {
    struct plan plan;
    struct analysis_results results;
    const struct run *run, *whole_run; /* of the timeline: the chosen ranks, and all ranks */
    GPtrArray *own_stages; /* the instances without `wire` that need the timeline and no tables */
    bool asks_workers;
    guint team_size;
    struct remote *remote;
};

struct visit {
    struct batch batch;
    struct digest digest;
};

static void warn_of_no_timeline(struct document *document, enum pass pass)
{
#define PASS_SETTING(pass, number, name, setting, ...) [pass] = (setting),
    static const enum setting_id switches[PASS_COUNT] = {PASSES(PASS_SETTING)};
    warnings_add(document->warnings, WARNING_MEMORY_PASS_ALONE,
                 "this is a %s pass alone, so there are no times and no savings; record the "
                 "same command without --%s into the same trace",
                 pass_name(pass), settings[switches[pass]].flag);
}

static void *prepare(void *state, guint index)
{
    const struct scheduler *scheduler = state;
    const struct plan *plan = &scheduler->plan;
    const struct process *process = run_leader(scheduler->run) + index;
    if (scheduler->team_size == 1)
        run_read_ahead(scheduler->run, index + 2 * task_threads());
    struct visit *visit = g_new0(struct visit, 1);
    visit->batch = batch_open(plan, process, plan->needs & INPUT_TABLES);
    if (remote_take(scheduler->remote, index, &visit->digest.wire)) {
        digest_receive(&visit->digest, plan, process);
    } else {
        visit->digest.wire.is_local = true;
        digest_make(&visit->digest, plan, &visit->batch);
    }
    batch_visit(plan, visit->batch, visit->digest.extracts, INPUT_ANY_ORDER, 0);
    return visit;
}

/* A team goes on after an error, because its shards can only be joined with all processes. */
static bool pass(void *state, void *made, guint stage)
{
    struct scheduler *scheduler = state;
    struct analysis_results *results = &scheduler->results;
    struct visit *visit = made;
    struct batch batch = visit->batch;
    if (stage == STAGE_DIGESTS) {
        digest_add(&visit->digest, &scheduler->plan, results->links);
    } else if (stage == STAGE_TABLES) {
        batch_visit(&scheduler->plan, batch, visit->digest.extracts, INPUT_TABLES, INPUT_ANY_ORDER);
        return (!results->error && db_check(batch.db, &results->error)) || scheduler->team_size > 1;
    } else {
        const struct analysis_instance *instance = scheduler->own_stages->pdata[stage - STAGE_OWN];
        batch.db = NULL;
        instance->analysis->visit(instance->state, &batch);
    }
    return true;
}

static void drop(void *state G_GNUC_UNUSED, void *made)
{
    g_autofree struct visit *visit = made;
    digest_clear(&visit->digest);
    batch_close(&visit->batch, NULL);
    progress_add(1);
}

static void visit_timeline_run(struct scheduler *scheduler)
{
    struct plan *plan = &scheduler->plan;
    g_autoptr(GArray) bytes = ARRAY_OF(int64_t);
    plan->sharing = sharing_new(scheduler->whole_run);
    scheduler->team_size =
        shares_allot(plan, scheduler->whole_run, scheduler->asks_workers ? workers_count() + 1 : 1);
    scheduler->remote = remote_start(plan, scheduler->results.links, scheduler->team_size);
    EACH (const struct allotment, allotment, plan->allotments)
        g_array_append_val(bytes, allotment->bytes);
    progress_start("reading processes", bytes->len);
    shares_read(plan, (struct pipeline){scheduler, bytes->len,
                                        STAGE_OWN + scheduler->own_stages->len, 0, prepare, pass,
                                        drop, .bytes = (const int64_t *)(void *)bytes->data});
    remote_free(scheduler->remote);
    g_array_unref(plan->allotments);
    sharing_free(plan->sharing);
}

/* A worker sends no timeline and no lanes, and knows only the whole run. */
static void start_all(struct scheduler *scheduler)
{
    struct analysis_results *results = &scheduler->results;
    plan_start(&scheduler->plan);
    scheduler->asks_workers = scheduler->run == scheduler->whole_run &&
                              scheduler->plan.needs & INPUT_GRAPH &&
                              !results->context->has_intervals;
    EACH (struct analysis_instance, instance, scheduler->plan.instances) {
        const struct analysis *analysis = instance->analysis;
        const bool needs_timeline = analysis->needs & INPUT_TIMELINE && !analysis->wire;
        scheduler->asks_workers &= !needs_timeline;
        if (needs_timeline && !(analysis->needs & INPUT_TABLES))
            g_ptr_array_add(scheduler->own_stages, instance);
        if (analysis->detail == DETAIL_FINDINGS && !results->document->findings)
            results->document->findings = ARRAY_OF(struct finding);
    }
    if (scheduler->plan.needs & INPUT_GRAPH && scheduler->run)
        results->links = links_new(scheduler->run);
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
    EACH (struct analysis_instance, instance, scheduler->plan.instances) {
        if (instance->analysis->needs & INPUT_GRAPH)
            g_clear_pointer(&linking, task_finish);
        instance->analysis->finish(instance->state, results);
        instance_clear(instance);
    }
    task_finish(linking);
    if (scheduler->plan.needs & INPUT_GRAPH)
        ranking_conclude(results);
    g_clear_pointer(&results->links, links_free);
}

bool schedule_run(const struct analysis_context *context, GArray *instances,
                  struct document *document, GError **error)
{
    g_autoptr(GArray) candidates = ARRAY_OF(struct candidate);
    g_autoptr(GHashTable) kernel_limits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) own_stages = g_ptr_array_new();
    SCOPED(host_codes) host_codes = {0};
    struct scheduler scheduler = {
        {context, .instances = instances},
        {context, document, candidates, .host_codes = &host_codes, .kernel_limits = kernel_limits},
        analysis_timeline_run(context),
        selection_whole(context->selection)->runs[PASS_TIMELINE],
        .own_stages = own_stages};
    scratch_expect(scheduler.run ? scheduler.run->processes->len : 0);
    start_all(&scheduler);
    plan_visit_other_passes(&scheduler.plan, &scheduler.results.error);
    if (!analysis_timeline_run(context))
        warn_of_no_timeline(document, selection_main_run(context->selection)->pass);
    else if (!scheduler.results.error)
        visit_timeline_run(&scheduler);
    finish_all(&scheduler);
    progress_stop();
    if (scheduler.results.error)
        g_propagate_error(error, scheduler.results.error);
    return !scheduler.results.error;
}
