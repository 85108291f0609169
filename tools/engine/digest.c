#include "tools/engine/digest.h"

#include "tools/base/task.h"

void *instance_state_new(const struct analysis *analysis, const struct analysis_context *context)
{
    return analysis->start ? analysis->start(context) : g_malloc0(analysis->state_size);
}

void instance_clear(struct analysis_instance *instance)
{
    if (instance->analysis->clear)
        instance->analysis->clear(instance->state);
    if (instance->analysis->clear || instance->analysis->state_size)
        g_free(instance->state);
}

void plan_start(struct plan *plan)
{
    EACH (struct analysis_instance, instance, plan->instances) {
        if (!instance->state)
            instance->state = instance_state_new(instance->analysis, plan->context);
        plan->needs |= instance->analysis->needs;
    }
}

void plan_add_jobs(const struct plan *plan, struct links *links)
{
    EACH (const struct analysis_instance, instance, plan->instances)
        if (instance->analysis->job)
            shards_add_job(links, instance->analysis->job);
}

struct batch batch_open(const struct plan *plan, const struct process *process, bool with_tables)
{
    const struct filter *filter = with_tables ? plan->context->selection->filter : NULL;
    struct db *db = db_open(process->file);
    return (struct batch){plan->context, process, .db = db, .lookup = lookup_new(db, process),
                          .filter = process_filter_new(filter, db, process)};
}

bool batch_close(struct batch *batch, GError **error)
{
    if (batch->timeline)
        timeline_free((struct timeline *)batch->timeline);
    lookup_free(batch->lookup);
    process_filter_free(batch->filter);
    return db_close(batch->db, error);
}

void batch_visit(const struct plan *plan, struct batch batch, const GPtrArray *extracts,
                 unsigned wanted, unsigned unwanted)
{
    gpointer *extract = extracts->pdata;
    EACH (const struct analysis_instance, instance, plan->instances) {
        const struct analysis *analysis = instance->analysis;
        batch.extract = *extract++;
        if ((analysis->needs & (wanted | unwanted)) == wanted &&
            !(analysis->wire && batch.process->pass == PASS_TIMELINE))
            analysis->visit(instance->state, &batch);
    }
}

static void free_extract(gpointer extract)
{
    if (extract)
        g_array_unref(extract);
}

/* Only the analyses that need `input` make an extract. */
static GPtrArray *extract_each(const struct plan *plan, const struct batch *batch, unsigned input)
{
    GPtrArray *extracts = g_ptr_array_new_with_free_func(free_extract);
    EACH (const struct analysis_instance, instance, plan->instances) {
        const struct analysis *analysis = instance->analysis;
        g_ptr_array_add(extracts, analysis->extract && analysis->needs & input
                                      ? analysis->extract(batch)
                                      : NULL);
    }
    return extracts;
}

bool plan_visit_other_passes(const struct plan *plan, GError **error)
{
    for (enum pass pass = 0; pass < PASS_COUNT; pass++) {
        const struct run *run = plan->context->selection->runs[pass];
        EACH (const struct process, process, run && pass != PASS_TIMELINE ? run->processes : NULL) {
            struct batch batch = batch_open(plan, process, true);
            g_autoptr(GPtrArray) extracts = extract_each(plan, &batch, INPUT_PASS(pass));
            batch_visit(plan, batch, extracts, INPUT_PASS(pass), 0);
            if (!batch_close(&batch, error))
                return false;
        }
    }
    return true;
}

static void wire_extract(struct wire *wire, const struct analysis *analysis, gpointer *extract)
{
    const guint size = WIRED(wire, (guint){*extract ? g_array_get_element_size(*extract) : 0});
    if (!size)
        return;
    GArray *array = *extract = *extract ? *extract : g_array_new(FALSE, FALSE, size);
    wire_array(wire, array);
    for (guint i = 0; analysis->wire_element && i < array->len; i++)
        analysis->wire_element(wire, array->data + (size_t)i * size);
}

static void wire_extracts(struct digest *digest, const struct plan *plan)
{
    gpointer *extract = digest->extracts->pdata;
    EACH (const struct analysis_instance, instance, plan->instances)
        wire_extract(&digest->wire, instance->analysis, extract++);
}

struct making {
    struct digest *digest;
    const struct plan *plan;
    const struct batch *batch;
    struct timeline *timeline;
};

static struct links *new_part(const struct plan *plan, const struct process *process)
{
    return plan->needs & INPUT_GRAPH ? links_new_part(analysis_timeline_run(plan->context), process,
                                                      plan->context->has_intervals)
                                     : NULL;
}

static void *link_part(void *state)
{
    const struct making *making = state;
    if (making->digest->part)
        links_fill_part(making->digest->part, making->timeline);
    return NULL;
}

/* Returns the analysis with a state that holds this process alone, or NULL. */
static void *visit_alone(void *state, guint index)
{
    const struct making *making = state;
    const struct analysis_instance *whole =
        &g_array_index(making->plan->instances, struct analysis_instance, index);
    if (!whole->analysis->wire)
        return NULL;
    const struct analysis_instance own = {
        whole->analysis, instance_state_new(whole->analysis, making->plan->context)};
    struct batch batch = *making->batch;
    batch.whole = whole->state;
    batch.db = own.analysis->needs & INPUT_TABLES ? batch.db : NULL;
    own.analysis->visit(own.state, &batch);
    return copy_of(&own, sizeof own);
}

static bool write_sums(void *state, void *made, guint stage G_GNUC_UNUSED)
{
    const struct making *making = state;
    g_autofree struct analysis_instance *own = made;
    if (own) {
        own->analysis->wire(&making->digest->wire, own->state);
        instance_clear(own);
    }
    return true;
}

void digest_make(struct digest *digest, const struct plan *plan, struct batch *batch)
{
    struct making making = {digest, plan, batch, NULL};
    if (plan->needs & (INPUT_TIMELINE | INPUT_GRAPH)) {
        batch->timeline = making.timeline = timeline_read(batch->db, batch->process, plan->sharing);
        filter_timeline(plan->context->selection->filter, making.timeline);
    }
    digest->part = new_part(plan, batch->process);
    GThread *task = plan->is_large ? task_start(link_part, &making) : link_part(&making);
    digest->extracts = extract_each(plan, batch, INPUT_TABLES);
    task_finish(task);
    if (!digest->wire.is_local) {
        wire_extracts(digest, plan);
        links_put_outline(&digest->wire, digest->part);
    }
    pipeline_run(&(struct pipeline){&making, plan->instances->len, 1,
                                    plan->is_large ? task_threads() : 1, visit_alone,
                                    .pass = write_sums});
    if (digest->wire.is_local)
        wire_rewind(&digest->wire);
}

void digest_receive(struct digest *digest, const struct plan *plan, const struct process *process)
{
    digest->wire.process = process;
    digest->extracts = g_ptr_array_new_with_free_func(free_extract);
    g_ptr_array_set_size(digest->extracts, (int)plan->instances->len);
    wire_extracts(digest, plan);
}

void digest_add(struct digest *digest, const struct plan *plan, struct links *links)
{
    if (digest->part)
        digest->wire.node_offset = links_take(links, g_steal_pointer(&digest->part));
    else if (!digest->wire.is_local)
        digest->wire.node_offset = links_take_outline(links, &digest->wire);
    EACH (const struct analysis_instance, instance, plan->instances)
        if (instance->analysis->wire)
            instance->analysis->wire(&digest->wire, instance->state);
    wire_clear(&digest->wire);
}

void digest_clear(struct digest *digest)
{
    g_clear_pointer(&digest->part, links_free);
    g_clear_pointer(&digest->extracts, g_ptr_array_unref);
    wire_clear(&digest->wire);
}
