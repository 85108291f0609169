/* Makes the idle-* findings, with their remedies, of the groups of gaps. */
#include "tools/analyses/gaps/groups.h"

#define FOLLOWING_WORTH_SAYING 0.1 /* of a group's own idle time */
#define HIDDEN_WORK_FACTOR 3       /* of host work over its idle time, from which both are told */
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
    [IDLE_HOST_FUNCTION] =
        {FINDING_IDLE_HOST_WORK, 3,
         "A stream stands still while its host function runs. Launch the function in a stream of "
         "its own that waits for an event, or let it only wake another thread. If a library "
         "launches it, use that part of the library less often.",
         NULL},
};

/* What a real fix gets of the replayed saving. The replay takes the cause away altogether. */
static const struct estimate attained[IDLE_CAUSE_COUNT] = {[IDLE_HOST_WORK] = {0.6, 0.95, 1},
                                                           [IDLE_LAUNCH] = {0.62, 1, 1.3},
                                                           [IDLE_ALLOCATION] = {0.6, 0.92, 1.15},
                                                           [IDLE_SYNC] = {0.65, 1, 1.2},
                                                           [IDLE_MPI] = {0.55, 1, 1},
                                                           [IDLE_HOST_FUNCTION] = {0.6, 1, 1.1}};

/* A CUDA graph shortens the time from one queued kernel to the next, but some of it stays. */
static const struct estimate attained_if_queued = {0.4, 0.65, 0.9};

static const struct advice between_streams = {
    FINDING_IDLE_SYNC,
    .fix = "Work on another stream or GPU follows, so let that stream wait in the place of the "
           "host, with cudaEventRecord and cudaStreamWaitEvent.",
    .acc_fix = "Work in another queue follows, so let that queue wait in the place of the host, as "
               "in wait(1) async(2)."};

static const struct advice from_pool = {
    FINDING_IDLE_ALLOCATION,
    .fix =
        "Allocate once before the loop and reuse the memory. Or let the pool keep what is freed, "
        "with a high cudaMemPoolAttrReleaseThreshold."};

static const struct advice between_threads = {
    FINDING_IDLE_HOST_WORK,
    .fix = "Let one thread make both calls, or launch the next GPU work before the other thread "
           "takes over."};

static const struct advice for_output = {
    FINDING_IDLE_IO,
    .fix = "Write less, or less often, or in a binary format. Or copy the data to a second buffer, "
           "and let another thread write that while the GPU goes on."};

static const struct advice for_mpi_output = {
    FINDING_IDLE_IO,
    .fix =
        "Write less, or less often. Or copy the data to a second buffer, start MPI_File_iwrite_all "
        "or a similar call on that, and wait for it before the next write."};

static const struct advice for_input = {
    FINDING_IDLE_IO,
    .fix = "Read once before the loop, or let another thread read ahead while the GPU works."};

static const struct advice for_files = {
    FINDING_IDLE_IO, .fix = "Open the file once before the loop, or use fewer and larger files."};

static const struct advice for_data = {
    FINDING_IDLE_DATA_LOADING,
    .fix =
        "Load the next batch while the GPU works on this one, with more threads or processes. If "
        "all the data fits in memory, load it once."};

static const struct advice for_sleep = {
    FINDING_IDLE_HOST_WORK,
    .fix = "Do not sleep here, or launch the next GPU work before the sleep."};

static const struct advice for_others = {
    FINDING_IDLE_HOST_WORK,
    .fix =
        "Start the work that the host waits for earlier, or launch the next GPU work before this "
        "wait."};

/* The host loads data if it waits for input or for another thread, and then uploads something. */
static const struct advice *advice_for_task(const struct gap_group *gaps)
{
    const unsigned activity = gaps->code->main.activity;
    const bool is_input = activity == HOST_WAIT_READ || activity == HOST_WAIT_RECEIVE;
    if (gaps->code->task == TASK_DATA_LOADER || ((is_input || activity == HOST_WAIT_LOCK) &&
                                                 2 * gaps->uploading_ns > gaps->totals.total_ns))
        return &for_data;
    if (gaps->code->task == TASK_IO)
        return is_input ? &for_input : activity == HOST_WAIT_FILE ? &for_files : &for_output;
    return activity == HOST_WAIT_SLEEP ? &for_sleep : &for_others;
}

static bool is_in_mpi_io(const struct gap_group *gaps)
{
    return gaps->key.kind == IDLE_MPI && gaps->function &&
           function_is(gaps->function, FN_USES_FILE);
}

static bool is_in_thread_pool(const struct gap_group *gaps)
{
    return gaps->code && framework_has_thread_pool(gaps->code->site->framework);
}

static const struct advice *advice_for(const struct gap_group *gaps)
{
    if (is_in_mpi_io(gaps))
        return function_is(gaps->function, FN_WRITES_FILE)  ? &for_mpi_output
               : function_is(gaps->function, FN_READS_FILE) ? &for_input
                                                            : &for_files;
    if (gaps->code && gaps->code->task != TASK_COMPUTING)
        return advice_for_task(gaps);
    if (gaps->code && host_code_is_handover(gaps->code) && !is_in_thread_pool(gaps))
        return &between_threads;
    if (gaps->key.kind == IDLE_ALLOCATION && function_is(gaps->function, FN_ASYNC) &&
        !gaps_are_in_acc(gaps))
        return &from_pool;
    return gaps->orders_streams ? &between_streams : &advices[gaps->key.kind];
}

static void add_rules(const struct gap_groups *groups, const struct activity *activity, uint32_t id)
{
    const struct site *site = activity->site;
    const bool is_work = activity->role == ROLE_WORK;
    struct gap_group *gaps;
    if (activity->role == ROLE_TRANSFER)
        return;
    if (activity->from && (gaps = gap_groups_find(groups, site, activity->from, IDLE_HOST_WORK)))
        remedy_rule(&gaps->totals.remedy, id, CAP_LEAD, 0);
    if (is_work && activity->kind == WORK_HOST_FUNCTION &&
        (gaps = gap_groups_of_host_function(groups, site))) {
        remedy_rule(&gaps->totals.remedy, id, CAP_OWN, 0);
        remedy_rule(&gaps->totals.remedy, id, CAP_DELAY, 0);
    }
    if (activity->kind == (is_work ? WORK_COPY : CALL_COPY) &&
        (gaps = gap_groups_find(groups, site, NULL, IDLE_SYNC))) {
        remedy_rule(&gaps->totals.remedy, id, CAP_OWN, 0);
        remedy_rule(&gaps->totals.remedy, id, CAP_DELAY, 0);
        if (!is_work && activity->stretch == STRETCH_SHORT)
            remedy_rule(&gaps->totals.remedy, id, CAP_LEAD, 0);
    }
    if ((is_work || activity->kind == CALL_LAUNCH || activity->kind == CALL_OTHER) &&
        (gaps = gap_groups_find(groups, site, NULL, IDLE_LAUNCH))) {
        remedy_rule(&gaps->totals.remedy, id, is_work ? CAP_DELAY : CAP_OWN, GRAPH_LAUNCH_NS);
        if (activity->stretch == STRETCH_SHORT)
            remedy_rule(&gaps->totals.remedy, id, CAP_LEAD, GRAPH_LAUNCH_NS);
    }
    if (!is_work && activity->kind == CALL_ALLOCATION &&
        (gaps = gap_groups_find(groups, site, NULL, IDLE_ALLOCATION))) {
        remedy_rule(&gaps->totals.remedy, id, CAP_OWN, 0);
        if (activity->role == ROLE_RETURN)
            remedy_rule(&gaps->totals.remedy, id, CAP_DELAY, -G_MAXFLOAT);
    }
    if (!is_work && activity->kind == CALL_MPI &&
        (gaps = gap_groups_find(groups, site, NULL, IDLE_MPI)))
        remedy_rule(&gaps->totals.remedy, id, SCALE_OWN,
                    is_in_mpi_io(gaps)
                        ? 0
                        : MAX(0, 1 - (double)gaps->kernel_ns / (double)gaps->totals.total_ns));
}

static bool is_mostly_queued(const struct gap_group *gaps)
{
    return 2 * gaps->queued_ns > gaps->totals.total_ns;
}

static const char *reason_words(const struct gap_group *gaps, const struct host_code *code)
{
    switch (gaps->key.kind) {
    case IDLE_HOST_WORK:
        return interned("while the host %s %s", code->task == TASK_COMPUTING ? "works" : "is",
                        host_code_words(code));
    case IDLE_LAUNCH:
        if (is_mostly_queued(gaps))
            return "between pieces of work that are queued already, since each takes that long to "
                   "start";
        return gaps_are_in_acc(gaps) ? "while the OpenACC runtime starts this construct"
                                     : "waiting for this launch, which cannot come fast enough";
    case IDLE_HOST_FUNCTION:
        return "while a stream runs the host function that is launched here";
    case IDLE_ALLOCATION:
        return "while this memory is allocated or freed";
    case IDLE_SYNC:
        return interned("because %s lets it run dry before more work is launched",
                        gaps_are_in_acc(gaps) ? "this directive" : gaps->function->name);
    default:
        return interned("while the host is in %s", gaps->function->name);
    }
}

/* Without this, a saving could be far larger than the idle time that the finding tells of. The sum
 * says nothing for a pool, where it includes threads that wait for work. */
static const char *hidden_work_words(const struct gap_group *gaps)
{
    return gaps->host_ns > HIDDEN_WORK_FACTOR * gaps->totals.total_ns && !is_in_thread_pool(gaps)
               ? interned(" That code takes %s in all. Where it runs beside the GPU, it can still "
                          "make later launches late.",
                          words_ns((double)gaps->host_ns).text)
               : "";
}

static void add_finding(struct analysis_results *results, struct gap_group *gaps)
{
    struct totals *totals = &gaps->totals;
    const struct advice *advice = advice_for(gaps);
    struct finding *finding = totals_advise(totals, results, advice, gaps_are_in_acc(gaps));
    finding->keeps_fix = advice != &advices[gaps->key.kind] && advice != &for_output &&
                         !(advice == &for_data && gaps->code->task == TASK_DATA_LOADER);
    const int64_t count = totals->count - gaps->repeats;
    struct host_code code = gaps->code ? *gaps->code : (struct host_code){0};
    if ((double)gaps->in_range_ns < IN_RANGE_SHARE * (double)gaps->host_ns)
        code.range = NULL;
    const int64_t idle_ns = totals->total_ns + gaps->overhead_ns + gaps->following_ns;
    finding->saving_ns = finding->covered_ns = MAX(idle_ns + gaps->busy_ns, gaps->host_ns);
    finding->attained = is_mostly_queued(gaps) ? attained_if_queued : attained[gaps->key.kind];
    /* The fix may leave the host's other tasks as they are. */
    const double share = code.task == TASK_COMPUTING ? 1 - code.main.share : code.main.share;
    finding->attained.low *= share;
    finding->attained.likely *= share;
    finding->message = g_strdup_printf(
        "The GPU stands idle %s, for %s, %s.%s%s%s", words_of(count, "time", "times").text,
        mean_words(totals->total_ns, count), reason_words(gaps, &code),
        (double)gaps->following_ns > FOLLOWING_WORTH_SAYING * (double)totals->total_ns
            ? interned(" The host is then no longer ahead, so its next delays idle the GPU too, "
                       "for %s in all. Other findings may include that time.",
                       words_ns((double)gaps->following_ns).text)
            : "",
        gaps->code ? host_code_remark(&code) : totals_other_lines(totals), hidden_work_words(gaps));
    finding->is_minor = gaps->key.kind == IDLE_HOST_WORK && totals->count < NOISE_COUNT &&
                        totals->total_ns < NOISE_NS;
    finding->evidence = OBJECT_OF("gaps", count, "idle_ns", totals->total_ns, "following_idle_ns",
                                  gaps->following_ns, "overhead_ns", gaps->overhead_ns,
                                  "longest_ns", gaps->longest_ns);
    if (gaps->code)
        host_code_blame(&code, finding);
    else
        OBJECT_ADD(finding->evidence, "call", gaps->function->name);
}

static void visit(void *groups, const struct batch *batch)
{
    gap_groups_visit(groups, batch->timeline);
}

static void finish(void *state, struct analysis_results *results)
{
    struct gap_groups *groups = state;
    gap_groups_join(groups, results);
    for (uint32_t id = 0; results->links && id < results->links->graph->activities->len; id++)
        if (ACTIVITY(results->links->graph, id)->is_steady)
            add_rules(groups, ACTIVITY(results->links->graph, id), id);
    EACH_POINTER (struct gap_group, gaps, groups->all.all)
        gpus_drop_switches(results->links, gaps->turns,
                           &(gaps->leader ? gaps->leader : gaps)->totals.remedy);
    EACH_POINTER (struct gap_group, gaps, groups->all.all)
        if (gaps->totals.count >= advices[gaps->key.kind].count_min)
            add_finding(results, gaps);
}

static void wire_state(struct wire *wire, void *groups)
{
    gap_groups_wire(wire, groups);
}

static void clear(void *groups)
{
    gap_groups_clear(groups);
}

const struct analysis gap_findings_analysis = {"gap findings",
                                               SUBJECT_GAPS,
                                               INPUT_TIMELINE | INPUT_GRAPH,
                                               .visit = visit,
                                               .finish = finish,
                                               .wire = wire_state,
                                               .clear = clear,
                                               .state_size = sizeof(struct gap_groups)};
