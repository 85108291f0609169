/* Makes the transfer-* findings. It groups the copies, so that each group has one fix. */
#include "tools/analyses/transfers/problems.h"

#define LAUNCH_NS 3000          /* from a pinned copy's call to its start */
#define RETURN_NS 5000          /* from its end to the return */
#define DIRECT_MESSAGE_NS 20000 /* the latency of a message between two GPUs */
#define PIPELINE_PIECES 8

/* The copies with one problem. Keyed by call path, problem, and whether the copies are one-off. If
 * one fix covers the whole run, the key has only the problem. */
struct copy_group {
    struct group_key key;
    struct copy_group *leader; /* has the sums, if one fix covers both groups */
    struct sums sums;
    struct totals totals;
    struct link_rate rate;
    unsigned directions; /* a bit for each enum copy_direction */
    bool in_acc;
};

struct use { /* keyed by call path */
    struct group_key key;
    struct sums sums;
};

struct host_array { /* keyed by address */
    struct group_key key;
    struct copy_group *group;
};

/* Some groups share a leader: a series of small copies is packed into one, and OpenACC constructs
 * that have an array in common get one data region. */
static struct copy_group *group_of(struct problems *problems, enum problem problem,
                                   const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    if (problem == PROBLEM_NOT_OVERLAPPED || problem == PROBLEM_STAGED)
        return GROUP(struct copy_group, &problems->groups, NULL, NULL, problem);
    struct copy_group *group = GROUP(struct copy_group, &problems->groups, work->call->site, NULL,
                                     problem, transfer->is_one_off);
    if (problem != PROBLEM_MAPPED && problem != PROBLEM_SMALL)
        return group;
    struct copy_group **last = &problems->last_series;
    if (problem == PROBLEM_MAPPED)
        last =
            &GROUP(struct host_array, &problems->host_arrays, AS_POINTER(copy_host_address(work)))
                 ->group;
    if ((problem == PROBLEM_MAPPED || work->is_batched) && !group->leader && !group->sums.count &&
        *last != group)
        group->leader = *last;
    return *last = group->leader ? group->leader : group;
}

static void pin(struct remedy *remedy, const struct work *work, double wire_ns)
{
    const struct call *call = work->call;
    remedy_edit(remedy, work->node, CAP_LEAD, LAUNCH_NS);
    remedy_edit(remedy, work->node, CAP_DELAY, SPACING_NS);
    remedy_edit(remedy, work->node, CAP_OWN, wire_ns);
    if (call->waits)
        remedy_edit(remedy, call->node + 1, call_is(call, FN_ASYNC) ? ERASE : CAP_OWN, RETURN_NS);
}

static void drop(struct remedy *remedy, const struct work *work, double left_ns)
{
    const struct call *before = call_before(work->call);
    remedy_drop_call(remedy, work->call);
    remedy_edit(remedy, work->node, DROP_LAUNCH, left_ns);
    if (work->is_batched && before && before->kind == CALL_COPY && !before->has_work)
        remedy_drop_call(remedy, before);
}

static struct remedy *count_in(struct problems *problems, enum problem problem,
                               const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    struct copy_group *group = group_of(problems, problem, transfer);
    sums_add(&group->sums, transfer);
    totals_add(&group->totals, transfer->timeline->process, work->call->site, transfer->cost_ns);
    group->rate = transfer->rate;
    group->directions |= 1U << work->direction;
    group->in_acc = work->call->directive != DIRECTIVE_NONE;
    return &group->totals.remedy;
}

void problems_add(struct problems *problems, enum problem problem, const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    if (problem == PROBLEM_NOT_OVERLAPPED) {
        ARRAY_ADD(problems->pinned, *transfer);
        return;
    }
    struct remedy *remedy = count_in(problems, problem, transfer);
    double wire_ns = 1e9 * (double)work->copy->bytes / transfer->rate.bytes_per_second;
    if (problem == PROBLEM_PAGEABLE)
        pin(remedy, work, wire_ns);
    else if (problem == PROBLEM_STAGED &&
             work->direction == COPY_DTOH) /* MPI must still wait for the kernel. */
        pin(remedy, work, 0);
    else if (problem != PROBLEM_SMALL || work->is_batched)
        drop(remedy, work, problem == PROBLEM_SMALL ? wire_ns : 0);
}

void problems_add_message(struct problems *problems, const struct call *done, int64_t bytes,
                          struct link_rate rate)
{
    struct copy_group *group =
        GROUP(struct copy_group, &problems->groups, NULL, NULL, PROBLEM_STAGED);
    remedy_edit(&group->totals.remedy, done->node + 1, CAP_OWN,
                DIRECT_MESSAGE_NS + 1e9 * (double)bytes / rate.bytes_per_second);
}

static struct sums *use_of(struct groups *uses, const struct transfer *transfer)
{
    return &GROUP(struct use, uses, transfer->work->call->site)->sums;
}

/* False for a line whose copies mostly overlap kernels. That line has a pipeline already, and the
 * first and last copies of a pipeline cannot overlap anything. */
static bool is_exposed(struct groups *uses, const struct transfer *transfer)
{
    return 2 * use_of(uses, transfer)->cost_ns > use_of(uses, transfer)->copy_ns;
}

/* In a pipeline, uploads, kernels and downloads overlap, except for the first and last piece. */
void problems_end_device(struct problems *problems, int64_t kernel_ns)
{
    SCOPED(groups) uses = {0};
    int64_t exposed[2] = {0};
    EACH (const struct transfer, transfer, problems->pinned)
        sums_add(use_of(&uses, transfer), transfer);
    EACH (const struct transfer, transfer, problems->pinned)
        exposed[transfer->work->direction] += is_exposed(&uses, transfer) ? transfer->cost_ns : 0;
    int64_t copy_ns = exposed[COPY_HTOD] + exposed[COPY_DTOH];
    int64_t hidden_ns =
        MIN(copy_ns, kernel_ns + MIN(kernel_ns, MIN(exposed[COPY_HTOD], exposed[COPY_DTOH])));
    double share = (1 - 1.0 / PIPELINE_PIECES) * (double)hidden_ns / (double)MAX(copy_ns, 1);
    EACH (const struct transfer, transfer, problems->pinned)
        if (is_exposed(&uses, transfer))
            remedy_edit(count_in(problems, PROBLEM_NOT_OVERLAPPED, transfer), transfer->work->node,
                        ADD_OWN, -share * (double)transfer->cost_ns);
    g_clear_pointer(&problems->pinned, g_array_unref);
    problems->last_series = NULL;
}

static const struct advice advices[PROBLEM_COUNT] = {
    [PROBLEM_PAGEABLE] =
        {FINDING_TRANSFER_PAGEABLE, 1,
         "Keep the data on the GPU if the host need not see it. Else allocate the host buffer "
         "with cudaMallocHost, or pin it with cudaHostRegister.",
         "Keep the data on the device and update only what the host needs. Else pin it, with "
         "-gpu=mem:separate:pinnedalloc (NVHPC) or cudaHostRegister."},
    [PROBLEM_SMALL] = {FINDING_TRANSFER_SMALL, 16,
                       "Pack the pieces into one buffer and copy that, or use cudaMemcpy2D for "
                       "rows at a fixed distance.",
                       "Pack the pieces into one array with a small loop, and update that."},
    [PROBLEM_NOT_OVERLAPPED] =
        {FINDING_TRANSFER_NOT_OVERLAPPED, 4,
         "Split the data into about eight pieces, and give each its copies and its kernel "
         "on a stream of its own, with cudaMemcpyAsync.",
         "Split the data into about eight pieces, and give each its updates and its "
         "construct on an async queue of its own."},
    [PROBLEM_UNCHANGED] =
        {FINDING_TRANSFER_REDUNDANT, 1,
         "Copy this data once and keep it where it is needed. If a kernel overwrites it, "
         "restore it from a second array on the GPU.",
         "Update this data only after it has changed."},
    [PROBLEM_SUSPECT] =
        {FINDING_TRANSFER_REDUNDANT, 3,
         "Record with --hash-transfers to be sure. If the data stays the same, copy it once.",
         NULL},
    [PROBLEM_MAPPED] =
        {FINDING_TRANSFER_REDUNDANT, 3,
         "Put a data region around the loop that runs this, and update only what the host needs.",
         NULL},
    [PROBLEM_STAGED] =
        {FINDING_TRANSFER_MPI_STAGING, 4,
         "Pass the device pointers to MPI, which must be CUDA-aware. Else hide the exchange behind "
         "kernels that need no message.",
         "Pass the device pointers to MPI, which must be CUDA-aware, with host_data use_device. "
         "Else hide the exchange behind constructs that need no message."},
};

static const char *reason_words(const struct copy_group *group)
{
    const struct sums *sums = &group->sums;
    switch (group->key.kind) {
    case PROBLEM_PAGEABLE:
        return interned(
            ", through pageable host memory at %s. Pinned memory could reach up to %s (%s).",
            words_rate(1e9 * (double)sums->bytes / (double)MAX(sums->cost_ns, sums->copy_ns)).text,
            words_rate(group->rate.bytes_per_second).text, group->rate.source);
    case PROBLEM_SMALL:
        return interned(", one after another. With only %s each, nearly all their time is latency.",
                        words_bytes((double)sums->bytes / (double)sums->count).text);
    case PROBLEM_NOT_OVERLAPPED:
        return interned(". For %s of that no kernel runs. The saving assumes that the work "
                        "can be done piece by piece.",
                        words_ns((double)sums->cost_ns).text);
    case PROBLEM_UNCHANGED:
        return ", and their hashes show that this data has crossed before, unchanged.";
    case PROBLEM_SUSPECT:
        return ", each with the addresses and the size of an earlier one. That the data is the "
               "same too is only a suspicion.";
    case PROBLEM_MAPPED:
        return ", because this directive finds its arrays absent each time that it runs.";
    default:
        return ", only for MPI to send or receive it on the host.";
    }
}

static void add_finding(struct copy_group *group, struct analysis_results *results)
{
    static const char *const ways[COPY_DIRECTION_COUNT] = {
        "to the GPU", "to the host", "within the GPU", "between GPUs", "within the host"};
    const struct sums *sums = &group->sums;
    int direction = g_bit_nth_lsf(group->directions, -1);
    bool has_one_direction = group->directions == 1U << direction;
    struct finding *finding =
        totals_advise(&group->totals, results, &advices[group->key.kind], group->in_acc);
    finding->is_one_off = group->key.detail;
    finding->is_suspicion = group->key.kind == PROBLEM_SUSPECT;
    finding->message =
        g_strdup_printf("%s %s %s %s%s%s%s", words_of(sums->count, "copy", "copies").text,
                        sums->count == 1 ? "moves" : "move", words_bytes((double)sums->bytes).text,
                        has_one_direction ? ways[direction] : "to and from the GPU",
                        finding->is_one_off ? " at start-up or shutdown" : "", reason_words(group),
                        totals_other_lines(&group->totals));
    finding->evidence =
        OBJECT_OF("direction", has_one_direction ? direction_name(direction) : NULL, "copies",
                  sums->count, "bytes", sums->bytes, "copy_ns", sums->copy_ns, "cost_ns",
                  sums->cost_ns, "steady_state", json_boolean(!finding->is_one_off), "suspicion",
                  finding->is_suspicion, "pinned_bytes_per_second", group->rate.bytes_per_second,
                  "pinned_rate_source", group->rate.source);
}

/* A data region also removes the calls that allocate and free its arrays. */
static void add_rules(struct problems *problems, const struct graph *graph)
{
    for (uint32_t id = 0; id < graph->activities->len; id++) {
        const struct activity *activity = ACTIVITY(graph, id);
        struct copy_group *group =
            groups_find(&problems->groups, GROUP_KEY(activity->site, NULL, PROBLEM_MAPPED, false));
        if (group && activity->role != ROLE_WORK && activity->kind == CALL_ALLOCATION &&
            activity->is_steady)
            remedy_rule(&(group->leader ? group->leader : group)->totals.remedy, id, CAP_OWN, 0);
    }
}

void problems_finish(struct problems *problems, struct analysis_results *results)
{
    if (results->links)
        add_rules(problems, results->links->graph);
    EACH_POINTER (struct copy_group, group, problems->groups.all) {
        if (group->sums.count >= advices[group->key.kind].count_min)
            add_finding(group, results);
        totals_clear(&group->totals);
    }
    groups_clear(&problems->groups);
    groups_clear(&problems->host_arrays);
}
