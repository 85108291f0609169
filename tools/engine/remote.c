/* A worker's reply has the size and the bytes of each digest. It is empty if the worker cannot read
 * its whole share. Rank 0 then reads that share, and reports any error. */
#include "tools/engine/remote.h"

#include <unistd.h>

#include "tools/base/progress.h"
#include "tools/engine/engine.h"
#include "tools/engine/shares.h"

/* A plan with all that it points to. The runs have all their ranks. */
struct remote_plan {
    struct plan plan;
    struct analysis_context context;
    struct selection selection;
    struct filter filter;
    _Atomic bool has_failed;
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
                own->has_failed = own->has_failed || !worker_sees(process);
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
        own->plan = (struct plan){&own->context, .instances = ARRAY_OF(struct analysis_instance),
                                  .allotments = ARRAY_OF(struct allotment)};
    }
    WIRE(wire, own->plan.needs);
    WIRE(wire, own->plan.is_large);
    wire_array(wire, own->plan.allotments);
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
    g_array_unref(own->plan.allotments);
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

struct share {
    struct remote_plan *own;
    GPtrArray *processes;
    struct links *links;
    struct wire reply;
};

static void *read_process(void *state, guint index)
{
    const struct share *share = state;
    struct remote_plan *own = share->own;
    const struct process *process = share->processes->pdata[index];
    struct digest *digest = g_new0(struct digest, 1);
    if (own->has_failed || !can_read(analysis_timeline_run(&own->context), process)) {
        own->has_failed = true;
        return digest;
    }
    struct batch batch = batch_open(&own->plan, process, own->plan.needs & INPUT_TABLES);
    digest_make(digest, &own->plan, &batch);
    if (!batch_close(&batch, NULL))
        own->has_failed = true;
    return digest;
}

static bool keep_part(void *state, void *made, guint stage G_GNUC_UNUSED)
{
    struct share *share = state;
    g_autofree struct digest *digest = made;
    if (!share->own->has_failed) {
        links_take(share->links, g_steal_pointer(&digest->part));
        WIRE(&share->reply, digest->wire.at);
        wire_bytes(&share->reply, digest->wire.data, digest->wire.at);
    }
    digest_clear(digest);
    return !share->own->has_failed;
}

/* Returns the links with the parts of this rank's share. */
static struct links *read_share(struct remote_plan *own, guint rank)
{
    const struct run *run = analysis_timeline_run(&own->context);
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_autoptr(GArray) bytes = ARRAY_OF(int64_t);
    const struct process *process = run_leader(run);
    EACH (const struct allotment, allotment, own->plan.allotments) {
        if (allotment->rank == rank) {
            g_ptr_array_add(processes, (gpointer)process);
            g_array_append_val(bytes, allotment->bytes);
        }
        process++;
    }
    scratch_expect(processes->len);
    struct share share = {own, processes, .links = links_new(run)};
    shares_read(&own->plan, (struct pipeline){&share, processes->len, 1, 0, read_process, keep_part,
                                              .bytes = (const int64_t *)(void *)bytes->data});
    if (own->has_failed) {
        wire_clear(&share.reply);
        links_free(share.links);
        share.links = links_new(run);
    }
    if (processes->len)
        team_send(0, &share.reply);
    wire_clear(&share.reply);
    return share.links;
}

static void take_part(void *state, struct team team)
{
    struct remote_plan *own = state;
    struct links *links = read_share(own, team.rank);
    links->team = team;
    plan_add_jobs(&own->plan, links);
    shards_serve(links);
    progress_stop();
    links_free(links);
    remedy_forget_kept();
}

const struct worker_task digest_task = {wire_plan, free_plan, .take_part = take_part};

struct worker_state {
    GMutex lock;
    bool has_replied;
};

struct remote {
    const GArray *allotments;
    struct worker_state *workers; /* by rank */
    struct wire *digests;         /* by process */
};

struct remote *remote_start(struct plan *plan, struct links *links, guint size)
{
    const struct remote remote = {plan->allotments, g_new0(struct worker_state, size),
                                  g_new0(struct wire, plan->allotments->len)};
    if (size > 1) {
        links->team = workers_start(&digest_task, plan, size);
        plan_add_jobs(plan, links);
    }
    return copy_of(&remote, sizeof remote);
}

static void receive_share(struct remote *remote, guint rank)
{
    SCOPED(wire) reply = team_receive(rank);
    for (guint i = 0; reply.at < reply.size; i++) {
        if (g_array_index(remote->allotments, struct allotment, i).rank != rank)
            continue;
        struct wire *digest = &remote->digests[i];
        *digest = wire_to_read(WIRED(&reply, (size_t){0}));
        digest->sender = rank;
        wire_bytes(&reply, digest->data, digest->size);
    }
}

bool remote_take(struct remote *remote, guint index, struct wire *digest)
{
    const guint rank = (guint)g_array_index(remote->allotments, struct allotment, index).rank;
    struct worker_state *worker = &remote->workers[rank];
    g_mutex_lock(&worker->lock);
    if (rank && !worker->has_replied)
        receive_share(remote, rank);
    worker->has_replied = true;
    g_mutex_unlock(&worker->lock);
    *digest = remote->digests[index];
    return digest->size > 0;
}

void remote_free(struct remote *remote)
{
    g_free(remote->workers);
    g_free(remote->digests);
    g_free(remote);
}
