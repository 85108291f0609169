/* Makes the idle-* findings. It groups the gaps of the GPUs, so that each group has one fix. */
#include "tools/analyses/common/totals.h"
#include "tools/timeline/idle.h"

#define LOOP_GAP_NS 5000000 /* Launches that are closer than this count as one loop. */
#define GRAPH_LAUNCH_NS 100 /* what a launch, or a gap between kernels, takes in a CUDA graph */

/* Host work that is both rarer and shorter than this may be a first call, or the OS scheduler. */
#define NOISE_COUNT 3
#define NOISE_NS 1000000

static const struct advice advices[IDLE_CAUSE_COUNT] = {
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
    FINDING_IDLE_SYNC,
    .fix = "Work on another stream follows, so let that stream wait in the place of the host, with "
           "cudaEventRecord and cudaStreamWaitEvent.",
    .acc_fix = "Work in another queue follows, so let that queue wait in the place of the host, as "
               "in wait(1) async(2)."};

/* The gaps with one cause. Keyed by site, the previous call's site for host work, and cause. */
struct gap_group {
    struct group_key key;
    struct gap_group *leader;  /* has the sums, if one fix covers both groups */
    const struct site *origin; /* of a free: the allocation, which gets the blame */
    const struct host_code *code;
    struct totals totals;
    int64_t longest_ns;
    int64_t kernel_ns; /* on the GPUs of its processes */
    GArray *turns;     /* the nodes of kernels that this wait cost their turn on a shared GPU */
    const char *call;
    bool in_acc, orders_streams;
};

struct search {
    struct groups all;
    const struct timeline *timeline;
    struct groups mapping_sites;    /* OpenACC directives that copy arrays: a transfer finding */
    const struct call *last_launch; /* the last launch that came too late */
};

static struct gap_group *leader_of(struct gap_group *gaps)
{
    while (gaps && gaps->leader)
        gaps = gaps->leader;
    return gaps;
}

static struct gap_group *find_gaps(const struct search *search, const struct site *site,
                                   const struct site *from, enum idle_cause cause)
{
    return leader_of(groups_find(&search->all, GROUP_KEY(site, from, cause)));
}

/* Launches, allocations or MPI calls that follow each other have one fix, and so one leader. */
static struct gap_group *gaps_of(struct search *search, const struct call *call,
                                 enum idle_cause cause)
{
    const struct call *before = call_before(call);
    struct group_key key =
        GROUP_KEY(call->site, cause == IDLE_HOST_WORK ? before->site : NULL, cause);
    struct gap_group *gaps = groups_find(&search->all, key);
    if (gaps)
        return gaps;
    const struct call *last = search->last_launch;
    const struct call *previous = NULL;
    if (cause == IDLE_LAUNCH && last && call->start - last->end < LOOP_GAP_NS)
        previous = last;
    else if (cause != IDLE_HOST_WORK && cause != IDLE_SYNC && call->stretch == STRETCH_SHORT &&
             before->kind == call->kind)
        previous = before;
    struct gap_group *leader = previous ? find_gaps(search, previous->site, NULL, cause) : NULL;
    gaps = groups_add(&search->all, key, sizeof *gaps);
    gaps->leader = leader;
    return gaps;
}

/* Puts each free into the group of the call that allocated its memory. */
static void join_frees(struct search *search)
{
    EACH (const struct call, call, search->timeline->calls)
        if (call->kind == CALL_ALLOCATION && !call_is(call, FN_FREES) &&
            timeline_is_steady(search->timeline, call->start))
            gaps_of(search, call, IDLE_ALLOCATION);
    EACH (const struct allocation, freed, search->timeline->frees) {
        struct gap_group *origin = find_gaps(search, freed->origin, NULL, IDLE_ALLOCATION);
        if (origin && !find_gaps(search, freed->call->site, NULL, IDLE_ALLOCATION)) {
            struct gap_group *gaps =
                GROUP(struct gap_group, &search->all, freed->call->site, NULL, IDLE_ALLOCATION);
            gaps->leader = origin;
            gaps->origin = freed->origin;
        }
    }
}

static int64_t kernel_time(const struct timeline *timeline, const struct device *device)
{
    int64_t offset = device->shared ? timeline->process->realtime_offset : 0;
    return timeline_covered_ns(
        timeline, device->shared ? &device->shared->kernels : &device->kernels, offset);
}

/* Removes the waits. If they order two streams, an event replaces them, and only the gap goes. */
static void drop_syncs(struct gap_group *gaps, const struct idle_slice *slice)
{
    gaps->orders_streams |= slice->last->orders_streams;
    for (const struct call *sync = slice->last; sync && sync >= slice->call;
         sync = call_before(sync)) {
        if (sync->kind == CALL_SYNC && slice->last->orders_streams)
            remedy_edit(&gaps->totals.remedy, sync->node + 1, ADD_DELAY, -(double)slice->ns);
        else if (sync->kind == CALL_SYNC)
            remedy_drop_call(&gaps->totals.remedy, sync);
    }
}

static void add_gap(struct gap_group *gaps, const struct process *process, const struct site *site,
                    const struct call *call, int64_t ns)
{
    totals_add(&gaps->totals, process, site, ns);
    if (ns > gaps->longest_ns || !gaps->call) {
        gaps->longest_ns = ns;
        gaps->call = call->function->name;
        gaps->in_acc = call->directive != DIRECTIVE_NONE;
    }
}

static void add_slice(void *state, const struct idle_slice *slice)
{
    struct search *search = state;
    const struct timeline *timeline = search->timeline;
    const struct call *call = slice->call;
    if (!advices[slice->cause].finding || (slice->cause == IDLE_SYNC && !slice->last) ||
        (slice->cause == IDLE_LAUNCH && call_is(call, FN_GRAPH) && call_is(call, FN_LAUNCHES)))
        return;
    if (slice->cause == IDLE_ALLOCATION &&
        groups_find(&search->mapping_sites, GROUP_KEY(call->site)))
        return;
    struct gap_group *own = gaps_of(search, call, slice->cause);
    if (slice->cause == IDLE_LAUNCH)
        search->last_launch = call;
    struct gap_group *gaps = leader_of(own);
    if (gaps->totals.last_added != timeline->process)
        gaps->kernel_ns += kernel_time(timeline, timeline_device(timeline, slice->device));
    add_gap(gaps, timeline->process, own->origin ? own->origin : call->site, call, slice->ns);
    if (slice->last)
        drop_syncs(gaps, slice);
}

/* Returns the synchronization just before a launch, if the host did nothing in between. */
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

/* On a shared GPU, a wait hands the GPU to another process, and getting it back takes long. */
static void add_lost_turns(struct search *search, const struct device *device)
{
    const struct timeline *timeline = search->timeline;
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
            struct gap_group *gaps = gaps_of(search, sync, IDLE_SYNC);
            /* The other half of the gap is the switch to the other process. */
            add_gap(gaps, timeline->process, sync->site, sync,
                    (work->start - idle_since - others) / 2);
            remedy_drop_call(&gaps->totals.remedy, sync);
            ARRAY_ADD(gaps->turns, work->node);
        }
        idle_since = MAX(idle_since, work->end);
    }
}

static void keep_turns(const struct links *links, struct gap_group *gaps)
{
    EACH (const uint32_t, work, gaps->turns)
        if (gpus_switch_before(links, *work))
            remedy_edit(&gaps->totals.remedy, gpus_switch_before(links, *work), CAP_DELAY,
                        SPACING_NS);
    g_clear_pointer(&gaps->turns, g_array_unref);
}

static void visit(void *state, const struct batch *batch)
{
    const struct timeline *timeline = batch->timeline;
    struct search *search = state;
    search->timeline = timeline;
    search->last_launch = NULL;
    EACH (const struct call, call, timeline->calls)
        if (call->kind == CALL_COPY && call_maps_data(call))
            (void)GROUP(struct group_key, &search->mapping_sites, call->site);
    join_frees(search);
    idle_explain(timeline, add_slice, search);
    EACH (const struct device, device, timeline->devices)
        if (device->shared)
            add_lost_turns(search, device);
}

/* Merges the groups in which the same host code runs between different calls. */
static void join_host_work(struct search *search, struct analysis_results *results)
{
    for (guint i = 0, count = search->all.all ? search->all.all->len : 0; i < count; i++) {
        struct gap_group *own = search->all.all->pdata[i];
        if (own->key.kind != IDLE_HOST_WORK)
            continue;
        const struct host_code *code =
            host_codes_find(results->host_codes, own->key.second, own->key.first);
        struct gap_group *gaps = GROUP(struct gap_group, &search->all, code->identity.first,
                                       code->identity.second, IDLE_HOST_WORK, 1);
        if (!gaps->code || own->totals.total_ns > gaps->totals.total_ns) {
            gaps->code = code;
            gaps->in_acc = own->in_acc;
        }
        gaps->longest_ns = MAX(gaps->longest_ns, own->longest_ns);
        totals_merge(&gaps->totals, &own->totals);
        own->leader = gaps;
    }
}

static void add_rules(const struct search *search, const struct activity *activity, uint32_t id)
{
    const struct site *site = activity->site;
    const bool is_work = activity->role == ROLE_WORK;
    struct gap_group *gaps;
    if (activity->from && (gaps = find_gaps(search, site, activity->from, IDLE_HOST_WORK)))
        remedy_rule(&gaps->totals.remedy, id, CAP_LEAD, 0);
    if (is_work && activity->kind == WORK_COPY &&
        (gaps = find_gaps(search, site, NULL, IDLE_SYNC))) {
        remedy_rule(&gaps->totals.remedy, id, CAP_OWN, 0);
        remedy_rule(&gaps->totals.remedy, id, CAP_DELAY, 0);
    }
    if ((is_work || activity->kind == CALL_LAUNCH || activity->kind == CALL_OTHER) &&
        (gaps = find_gaps(search, site, NULL, IDLE_LAUNCH))) {
        remedy_rule(&gaps->totals.remedy, id, is_work ? CAP_DELAY : CAP_OWN, GRAPH_LAUNCH_NS);
        if (activity->stretch == STRETCH_SHORT)
            remedy_rule(&gaps->totals.remedy, id, CAP_LEAD, GRAPH_LAUNCH_NS);
    }
    if (!is_work && activity->kind == CALL_ALLOCATION &&
        (gaps = find_gaps(search, site, NULL, IDLE_ALLOCATION))) {
        remedy_rule(&gaps->totals.remedy, id, CAP_OWN, 0);
        if (activity->role == ROLE_RETURN)
            remedy_rule(&gaps->totals.remedy, id, CAP_DELAY, -G_MAXFLOAT);
    }
    if (!is_work && activity->kind == CALL_MPI && (gaps = find_gaps(search, site, NULL, IDLE_MPI)))
        remedy_rule(&gaps->totals.remedy, id, SCALE_OWN,
                    MAX(0, 1 - (double)gaps->kernel_ns / (double)gaps->totals.total_ns));
}

static const char *reason_words(const struct gap_group *gaps)
{
    switch (gaps->key.kind) {
    case IDLE_HOST_WORK:
        return interned("while the host works %s", host_code_words(gaps->code));
    case IDLE_LAUNCH:
        return gaps->in_acc ? "while the OpenACC runtime starts this construct"
                            : "waiting for this launch, which cannot come fast enough";
    case IDLE_ALLOCATION:
        return "while this memory is allocated or freed";
    case IDLE_SYNC:
        return interned("because %s lets it run dry before more work is launched",
                        gaps->in_acc ? "this directive" : gaps->call);
    default:
        return interned("while the host is in %s", gaps->call);
    }
}

static void add_finding(struct analysis_results *results, struct gap_group *gaps)
{
    struct totals *totals = &gaps->totals;
    struct finding *finding = totals_advise(
        totals, results, gaps->orders_streams ? &between_streams : &advices[gaps->key.kind],
        gaps->in_acc);
    finding->message = g_strdup_printf(
        "The GPU stands idle %s, for %s, %s.%s", words_of(totals->count, "time", "times").text,
        totals_mean(totals), reason_words(gaps),
        gaps->code ? host_code_remark(gaps->code) : totals_other_lines(totals));
    finding->is_minor = gaps->key.kind == IDLE_HOST_WORK && totals->count < NOISE_COUNT &&
                        totals->total_ns < NOISE_NS;
    finding->evidence = OBJECT_OF("gaps", totals->count, "idle_ns", totals->total_ns, "longest_ns",
                                  gaps->longest_ns);
    if (gaps->code)
        host_code_blame(gaps->code, finding);
    else
        OBJECT_ADD(finding->evidence, "call", gaps->call);
}

static void finish(void *state, struct analysis_results *results)
{
    struct search *search = state;
    join_host_work(search, results);
    for (uint32_t id = 0; results->links && id < results->links->graph->activities->len; id++)
        if (ACTIVITY(results->links->graph, id)->is_steady)
            add_rules(search, ACTIVITY(results->links->graph, id), id);
    EACH_POINTER (struct gap_group, gaps, search->all.all) {
        keep_turns(results->links, gaps);
        if (gaps->totals.count >= advices[gaps->key.kind].count_min)
            add_finding(results, gaps);
        totals_clear(&gaps->totals);
    }
    groups_clear(&search->all);
    groups_clear(&search->mapping_sites);
}

const struct analysis gap_findings_analysis = {
    "gap findings", SUBJECT_GAPS,     INPUT_TIMELINE | INPUT_GRAPH,
    .visit = visit, .finish = finish, .state_size = sizeof(struct search)};
