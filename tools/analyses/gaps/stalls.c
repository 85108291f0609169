/* Makes the idle-* findings: groups idle time by what one fix would mend. */
#include "tools/analyses/common/tally.h"
#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/timeline/idle.h"

#define SEQUENCE_NS 5000000   /* between launches of one loop */
#define HABIT_MIN 3           /* host work that comes less often, */
#define HICCUP_MAX_NS 1000000 /* and takes less in all, may be a first call or the scheduler */
#define LEFT_NS 100           /* of a launch, or between two kernels, in a graph */

static const struct advice {
    enum finding_id finding;
    int64_t least_count;
    const char *fix, *acc_fix;
} advices[IDLE_CAUSE_COUNT] = {
    [IDLE_HOST_WORK] =
        {FINDING_IDLE_HOST_WORK, 1,
         "Move this work into a kernel, do it less often, or launch the next GPU work "
         "before it so that both run at once.",
         "Put this work in a compute construct, do it less often, or start the next "
         "construct before it with async, so that both run at once."},
    [IDLE_LAUNCH] =
        {FINDING_IDLE_LAUNCH_BOUND, 16,
         "Give each launch more to do by fusing kernels or batching their data, or replay "
         "the sequence as a CUDA graph.",
         "Give each construct more to do: fuse loops into fewer constructs, or give each "
         "GPU a larger part of the problem."},
    [IDLE_ALLOCATION] =
        {FINDING_IDLE_ALLOCATION, 3,
         "Allocate once before the loop and reuse the memory, or take it from a pool "
         "with cudaMallocAsync.",
         "Keep the arrays on the device, with a data region or enter data outside the "
         "loop."},
    [IDLE_SYNC] =
        {FINDING_IDLE_SYNC, 1,
         "Work on one stream runs in order anyway: wait only where the host needs a result, "
         "and fetch that result less often or a step later.",
         "Add async to the constructs, and wait only where the host needs a result."},
    [IDLE_MPI] = {FINDING_IDLE_MPI_WAIT, 1,
                  "Launch work that needs no message before waiting, such as the interior of the "
                  "domain. The saving assumes that nearly all kernel work is of that kind.",
                  NULL},
};

static const struct advice between_streams = {
    .fix = "Work on another stream follows, so let that stream wait in the place of the host, with "
           "cudaEventRecord and cudaStreamWaitEvent.",
    .acc_fix = "Work in another queue follows, so let that queue wait in the place of the host, as "
               "in wait(1) async(2)."};

/* Keyed by site, the site of the call before for host work, and cause. */
struct stall {
    struct group_key key;
    struct stall *leader;      /* that has the tally, if the same fix mends both */
    const struct site *origin; /* of a free: the allocation, which is blamed for it */
    const struct host_code *code;
    struct tally tally;
    int64_t longest_ns;
    int64_t kernel_ns; /* on the GPUs of its processes */
    GArray *turns;     /* the nodes of kernels that lost their turn on a shared GPU to this wait */
    const char *call;
    bool in_acc, orders_streams;
};

struct stalls {
    struct groups all;
    const struct timeline *timeline;
    GHashTable
        *mappers; /* OpenACC directives that move their arrays, which is a transfer finding */
    const struct call *last_launch; /* that came too late */
};

static void *start(const struct analysis_context *context)
{
    (void)context;
    struct stalls *stalls = g_new(struct stalls, 1);
    *stalls =
        (struct stalls){groups_new(sizeof(struct stall)), NULL, g_hash_table_new(NULL, NULL), NULL};
    return stalls;
}

static struct stall *leader_of(struct stall *stall)
{
    while (stall && stall->leader)
        stall = stall->leader;
    return stall;
}

static struct group_key key_of(const struct site *site, enum idle_cause cause)
{
    return (struct group_key){site, NULL, cause, 0};
}

/* Launches, allocations or MPI calls that follow each other are mended together. */
static struct stall *stall_of(struct stalls *stalls, const struct call *call, enum idle_cause cause)
{
    const struct call *before = call_before(call);
    struct group_key key = key_of(call->site, cause);
    if (cause == IDLE_HOST_WORK)
        key.second = before->site;
    struct stall *stall = groups_find(&stalls->all, key);
    if (stall)
        return stall;
    const struct call *last = stalls->last_launch;
    const struct call *mate = NULL;
    if (cause == IDLE_LAUNCH && last && call->start - last->end < SEQUENCE_NS)
        mate = last;
    else if (cause != IDLE_HOST_WORK && cause != IDLE_SYNC && call->stretch == STRETCH_SHORT &&
             before->kind == call->kind)
        mate = before;
    struct stall *leader = mate ? groups_find(&stalls->all, key_of(mate->site, cause)) : NULL;
    stall = groups_get(&stalls->all, key);
    stall->leader = leader_of(leader);
    return stall;
}

static void join_frees(struct stalls *stalls)
{
    EACH (const struct call, call, stalls->timeline->calls)
        if (call->kind == CALL_ALLOCATION && !call_is(call, FN_FREES) &&
            timeline_is_steady(stalls->timeline, call->start))
            stall_of(stalls, call, IDLE_ALLOCATION);
    EACH (const struct allocation, freed, stalls->timeline->frees) {
        struct stall *origin = groups_find(&stalls->all, key_of(freed->origin, IDLE_ALLOCATION));
        struct group_key key = key_of(freed->call->site, IDLE_ALLOCATION);
        if (origin && !groups_find(&stalls->all, key)) {
            struct stall *stall = groups_get(&stalls->all, key);
            stall->leader = leader_of(origin);
            stall->origin = freed->origin;
        }
    }
}

static int64_t kernel_time(const struct timeline *timeline, const struct device *device)
{
    int64_t offset = device->shared ? timeline->process->realtime_offset : 0;
    return timeline_covered_ns(
        timeline, device->shared ? &device->shared->kernels : &device->kernels, offset);
}

/* Between two streams an event would keep the order, so there only the gap goes. */
static void drop_syncs(struct stall *stall, const struct idle_slice *slice)
{
    stall->orders_streams |= slice->last->orders_streams;
    for (const struct call *sync = slice->last; sync && sync >= slice->call;
         sync = call_before(sync)) {
        if (sync->kind == CALL_SYNC && slice->last->orders_streams)
            remedy_edit(&stall->tally.remedy, sync->node + 1, ADD_DELAY, -(double)slice->ns);
        else if (sync->kind == CALL_SYNC)
            remedy_drop_call(&stall->tally.remedy, sync);
    }
}

static void add_gap(struct stall *stall, const struct process *process, const struct site *site,
                    const struct call *call, int64_t ns)
{
    tally_add(&stall->tally, process, site, ns);
    if (ns > stall->longest_ns || !stall->call) {
        stall->longest_ns = ns;
        stall->call = call->function->name;
        stall->in_acc = call->directive != DIRECTIVE_NONE;
    }
}

static void add_slice(void *state, const struct idle_slice *slice)
{
    struct stalls *stalls = state;
    const struct timeline *timeline = stalls->timeline;
    const struct call *call = slice->call;
    if (!advices[slice->cause].finding || (slice->cause == IDLE_SYNC && !slice->last) ||
        (slice->cause == IDLE_LAUNCH && call_is(call, FN_GRAPH) && call_is(call, FN_LAUNCHES)))
        return;
    if (slice->cause == IDLE_ALLOCATION && g_hash_table_contains(stalls->mappers, call->site))
        return;
    struct stall *own = stall_of(stalls, call, slice->cause);
    if (slice->cause == IDLE_LAUNCH)
        stalls->last_launch = call;
    struct stall *stall = leader_of(own);
    const GPtrArray *known = stall->tally.processes;
    if (!known || known->pdata[known->len - 1] != timeline->process)
        stall->kernel_ns += kernel_time(timeline, timeline_device(timeline, slice->device));
    add_gap(stall, timeline->process, own->origin ? own->origin : call->site, call, slice->ns);
    if (slice->last)
        drop_syncs(stall, slice);
}

/* The synchronization just before a launch, if the host did nothing with it. */
static const struct call *needless_sync(const struct call *launch)
{
    for (const struct call *call = launch; call && call->stretch == STRETCH_SHORT;) {
        call = call_before(call);
        if (!call || call->is_doubtful || call->has_work)
            return NULL;
        if (call->kind != CALL_OTHER && call->kind != CALL_LAUNCH)
            return call->kind == CALL_SYNC && !call->orders_streams ? call : NULL;
    }
    return NULL;
}

/* On a shared GPU a wait also hands the GPU to another process, and it takes long to get it back.
 */
static void add_lost_turns(struct stalls *stalls, const struct device *device)
{
    const struct timeline *timeline = stalls->timeline;
    const int64_t offset = timeline->process->realtime_offset;
    int64_t idle_since = 0;
    EACH (const struct work, work, timeline->work) {
        if (work->device != device->ordinal)
            continue;
        const struct call *sync = work->kind == WORK_KERNEL && idle_since &&
                                          idle_since < work->start && !work->is_hidden &&
                                          timeline_is_steady(timeline, work->start)
                                      ? needless_sync(work->call)
                                      : NULL;
        int64_t others =
            sync ? spans_within(&device->shared->kernels, idle_since + offset, work->start + offset)
                 : 0;
        if (others > 0) {
            struct stall *stall = stall_of(stalls, sync, IDLE_SYNC);
            /* The other half of the gap is the switch to the other process. */
            add_gap(stall, timeline->process, sync->site, sync,
                    (work->start - idle_since - others) / 2);
            remedy_drop_call(&stall->tally.remedy, sync);
            stall->turns =
                g_array_append_val(stall->turns ? stall->turns : ARRAY_OF(uint32_t), work->node);
        }
        idle_since = MAX(idle_since, work->end);
    }
}

static void keep_turns(const struct links *links, struct stall *stall)
{
    EACH (const uint32_t, work, stall->turns)
        if (gpus_switch_before(links, *work))
            remedy_edit(&stall->tally.remedy, gpus_switch_before(links, *work), CAP_DELAY,
                        SPACING_NS);
    g_clear_pointer(&stall->turns, g_array_unref);
}

static void visit(void *state, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    struct stalls *stalls = state;
    stalls->timeline = timeline;
    stalls->last_launch = NULL;
    EACH (const struct call, call, timeline->calls)
        if (call->kind == CALL_COPY && call_maps_data(call))
            g_hash_table_add(stalls->mappers, (gpointer)call->site);
    join_frees(stalls);
    idle_explain(timeline, add_slice, stalls);
    EACH (const struct device, device, timeline->devices)
        if (device->shared)
            add_lost_turns(stalls, device);
}

/* The same host code may run between other calls too. */
static void join_host_work(struct stalls *stalls, struct analysis_results *results)
{
    for (guint i = 0, count = stalls->all.all->len; i < count; i++) {
        struct stall *own = stalls->all.all->pdata[i];
        if (own->key.kind != IDLE_HOST_WORK)
            continue;
        const struct host_code *code =
            host_codes_find(results->host_codes, own->key.second, own->key.first);
        struct group_key key = code->identity;
        key.kind = IDLE_HOST_WORK;
        key.detail = 1;
        struct stall *stall = groups_get(&stalls->all, key);
        if (!stall->code || own->tally.total_ns > stall->tally.total_ns) {
            stall->code = code;
            stall->in_acc = own->in_acc;
        }
        stall->longest_ns = MAX(stall->longest_ns, own->longest_ns);
        tally_take(&stall->tally, &own->tally);
        own->leader = stall;
    }
}

static struct stall *find_stall(const struct stalls *stalls, const struct site *site,
                                const struct site *from, enum idle_cause cause)
{
    return leader_of(groups_find(&stalls->all, (struct group_key){site, from, cause, 0}));
}

static void add_rules(const struct stalls *stalls, const struct activity *activity, uint32_t id)
{
    const struct site *site = activity->site;
    const bool is_work = activity->role == ROLE_WORK;
    struct stall *stall;
    if (activity->from && (stall = find_stall(stalls, site, activity->from, IDLE_HOST_WORK)))
        remedy_rule(&stall->tally.remedy, id, CAP_LEAD, 0);
    if (is_work && activity->kind == WORK_COPY &&
        (stall = find_stall(stalls, site, NULL, IDLE_SYNC))) {
        remedy_rule(&stall->tally.remedy, id, CAP_OWN, 0);
        remedy_rule(&stall->tally.remedy, id, CAP_DELAY, 0);
    }
    if ((is_work || activity->kind == CALL_LAUNCH || activity->kind == CALL_OTHER) &&
        (stall = find_stall(stalls, site, NULL, IDLE_LAUNCH))) {
        remedy_rule(&stall->tally.remedy, id, is_work ? CAP_DELAY : CAP_OWN, LEFT_NS);
        if (activity->stretch == STRETCH_SHORT)
            remedy_rule(&stall->tally.remedy, id, CAP_LEAD, LEFT_NS);
    }
    if (!is_work && activity->kind == CALL_ALLOCATION &&
        (stall = find_stall(stalls, site, NULL, IDLE_ALLOCATION))) {
        remedy_rule(&stall->tally.remedy, id, CAP_OWN, 0);
        if (activity->role == ROLE_RETURN)
            remedy_rule(&stall->tally.remedy, id, CAP_DELAY, -G_MAXFLOAT);
    }
    if (!is_work && activity->kind == CALL_MPI &&
        (stall = find_stall(stalls, site, NULL, IDLE_MPI)))
        remedy_rule(&stall->tally.remedy, id, SCALE_OWN,
                    MAX(0, 1 - (double)stall->kernel_ns / (double)stall->tally.total_ns));
}

static char *reason_words(const struct stall *stall)
{
    g_autofree char *code = stall->code ? host_code_words(stall->code) : NULL;
    switch (stall->key.kind) {
    case IDLE_HOST_WORK:
        return g_strconcat("while the host works ", code, NULL);
    case IDLE_LAUNCH:
        return g_strdup(stall->in_acc ? "while the OpenACC runtime starts this construct"
                                      : "waiting for this launch, which cannot come fast enough");
    case IDLE_ALLOCATION:
        return g_strdup("while this memory is allocated or freed");
    case IDLE_SYNC:
        return g_strdup_printf("because %s lets it run dry before more work is launched",
                               stall->in_acc ? "this directive" : stall->call);
    default:
        return g_strdup_printf("while the host is in %s", stall->call);
    }
}

static void add_finding(struct analysis_results *results, struct stall *stall)
{
    const struct advice *advice = &advices[stall->key.kind];
    const struct tally *tally = &stall->tally;
    struct finding finding = tally_finding(tally, results, advice->finding);
    g_autofree char *reason = reason_words(stall);
    g_autofree char *others =
        stall->code ? g_strdup(host_code_remark(stall->code)) : tally_other_lines(tally);
    finding.message = g_strdup_printf("The GPU stands idle %s, for %s%s, %s.%s",
                                      words_of(tally->count, "time", "times").text,
                                      words_ns((double)tally->total_ns / (double)tally->count).text,
                                      tally->count > 1 ? " on average" : "", reason, others);
    advice = stall->orders_streams ? &between_streams : advice;
    finding.fix = g_strdup(stall->in_acc && advice->acc_fix ? advice->acc_fix : advice->fix);
    finding.is_minor = stall->key.kind == IDLE_HOST_WORK && tally->count < HABIT_MIN &&
                       tally->total_ns < HICCUP_MAX_NS;
    finding.evidence =
        json_pack("{sI sI sI}", "gaps", (json_int_t)tally->count, "idle_ns",
                  (json_int_t)tally->total_ns, "longest_ns", (json_int_t)stall->longest_ns);
    if (stall->code)
        host_code_blame(stall->code, &finding);
    else
        json_object_set_new(finding.evidence, "call", cell_text(stall->call));
    analysis_add(results, finding, &stall->tally.remedy);
}

static void finish(void *state, struct analysis_results *results)
{
    struct stalls *stalls = state;
    join_host_work(stalls, results);
    for (uint32_t id = 0; results->links && id < results->links->graph->activities->len; id++)
        if (ACTIVITY(results->links->graph, id)->is_steady)
            add_rules(stalls, ACTIVITY(results->links->graph, id), id);
    EACH_POINTER (struct stall, stall, stalls->all.all) {
        if (stall->turns)
            keep_turns(results->links, stall);
        if (stall->tally.count >= advices[stall->key.kind].least_count)
            add_finding(results, stall);
        tally_clear(&stall->tally);
    }
    groups_clear(&stalls->all);
    g_hash_table_destroy(stalls->mappers);
    g_free(stalls);
}

const struct analysis stalls_analysis = {
    "stalls",       SUBJECT_GAPS,   INPUT_TIMELINE | INPUT_GRAPH,
    .start = start, .visit = visit, .finish = finish};
