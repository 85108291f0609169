/* Makes the digests of processes on another rank than the one that prints. */
#include <unistd.h>

#include "tools/engine/digest.h"
#include "tools/engine/engine.h"

/* A plan with all that it points to. The runs have all their ranks. */
struct remote_plan {
    struct plan plan;
    struct analysis_context context;
    struct selection selection;
    struct filter filter;
    bool has_failed;
};

/* The analyses are sent by name. */
static void choose_instances(struct wire *wire, struct plan *plan)
{
    g_autoptr(GArray) all = wire->is_reading ? analyses_select(plan->context) : NULL;
    const guint count = WIRED(wire, plan->instances->len);
    for (guint i = 0; i < count; i++) {
        const char *name = wire_pointer(
            wire, AS_TEXT,
            all ? NULL
                : g_array_index(plan->instances, struct analysis_instance, i).analysis->name);
        EACH (const struct analysis_instance, instance, all)
            if (strcmp(instance->analysis->name, name) == 0)
                g_array_append_val(plan->instances, *instance);
    }
}

/* The analyses that only rank 0 visits get no state. They only make extracts here. */
static void start(struct remote_plan *own)
{
    struct plan other_passes = {&own->context, .instances = ARRAY_OF(struct analysis_instance)};
    EACH (struct analysis_instance, instance, own->plan.instances) {
        if (!instance->analysis->wire)
            continue;
        instance->state = instance_state_new(instance->analysis, &own->context);
        g_array_append_val(other_passes.instances, *instance);
    }
    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        if (pass != PASS_TIMELINE && own->selection.runs[pass])
            EACH (const struct process, process, own->selection.runs[pass]->processes)
                own->has_failed |= !worker_sees(process);
    own->has_failed = own->has_failed || !plan_visit_other_passes(&other_passes, NULL);
    own->plan.sharing = sharing_new(analysis_timeline_run(&own->context));
    g_array_unref(other_passes.instances);
}

static void *wire_plan(struct wire *wire, void *state)
{
    struct remote_plan *own = g_new0(struct remote_plan, 1);
    if (state) {
        own->plan = *(const struct plan *)state;
        own->context = *own->plan.context;
        own->selection = *own->context.selection;
        own->filter = own->selection.filter ? *own->selection.filter : own->filter;
    } else {
        own->plan = (struct plan){&own->context, .instances = ARRAY_OF(struct analysis_instance)};
    }
    WIRE(wire, own->plan.needs);
    WIRE(wire, own->plan.is_large);
    WIRE(wire, own->context);
    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        own->selection.runs[pass] = wire_run(wire, own->selection.runs[pass]);
    own->context.selection = &own->selection;
    own->selection.filter = &own->filter;
    own->filter.whole = own->selection;
    filter_wire(wire, &own->filter);
    choose_instances(wire, &own->plan);
    if (state)
        g_clear_pointer(&own, g_free);
    else
        start(own);
    return own;
}

static void free_plan(void *state)
{
    struct remote_plan *own = state;
    EACH (struct analysis_instance, instance, own->plan.instances)
        if (instance->state)
            instance_clear(instance);
    g_array_unref(own->plan.instances);
    sharing_free(own->plan.sharing);
    filter_free_wired(&own->filter);
    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        wire_free_run(own->selection.runs[pass]);
    g_free(own);
}

/* A timeline also needs the processes that may share a GPU with this one. */
static bool can_read(const struct run *run, const struct process *process)
{
    bool can = worker_sees(process);
    EACH (const struct process, other, run->processes)
        can = can && (other->host != process->host || access(other->file, R_OK) == 0);
    return can;
}

static bool send_digest(void *state, guint index, struct wire *reply)
{
    const struct remote_plan *own = state;
    const struct run *run = analysis_timeline_run(&own->context);
    const struct process *process = run_leader(run) + index;
    if (own->has_failed || !can_read(run, process))
        return false;
    SCOPED(digest) digest = {0};
    struct batch batch = batch_open(&own->plan, process, own->plan.needs & INPUT_TABLES);
    digest_make(&digest, &own->plan, &batch);
    *reply = digest.wire;
    digest.wire = (struct wire){0};
    return batch_close(&batch, NULL);
}

const struct worker_task digest_task = {wire_plan, free_plan, send_digest};
