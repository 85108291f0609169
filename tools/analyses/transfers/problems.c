/* Groups copies by what one fix would mend, and makes the transfer-* findings. */
#include "tools/analyses/transfers/problems.h"

#include "tools/base/arrays.h"
#include "tools/base/units.h"

#define LAUNCH_NS 3000          /* from a pinned copy's call to its start */
#define RETURN_NS 5000          /* from its end to the return */
#define DIRECT_MESSAGE_NS 20000 /* the latency of one between two GPUs */
#define PIPELINE_PIECES 8

/* Keyed by call path, problem, and whether it is one-off. Some fixes cover the whole run. */
struct fault {
    struct group_key key;
    struct fault *leader; /* that has the sums, if the same fix mends both */
    struct sums sums;
    struct tally tally;
    struct link_rate rate;
    unsigned directions; /* a bit for each */
    bool in_acc;
};

struct use { /* keyed by call path */
    struct group_key key;
    struct sums sums;
};

struct problems {
    struct groups faults;
    GHashTable *mappers;    /* the fault that first moved each host address */
    struct fault *last_row; /* of small copies */
    GArray *pinned;         /* the device's transfers that could overlap */
};

struct problems *problems_new(void)
{
    struct problems *problems = g_new(struct problems, 1);
    *problems = (struct problems){groups_new(sizeof(struct fault)), g_hash_table_new(NULL, NULL),
                                  .pinned = ARRAY_OF(struct transfer)};
    return problems;
}

static struct fault *fault_of_run(struct problems *problems, enum problem problem)
{
    return groups_get(&problems->faults, (struct group_key){.kind = problem});
}

/* The copies of a row are packed together, and constructs with an array in common get one region.
 */
static struct fault *fault_of(struct problems *problems, enum problem problem,
                              const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    if (problem == PROBLEM_NOT_OVERLAPPED || problem == PROBLEM_STAGED)
        return fault_of_run(problems, problem);
    gpointer address = AS_POINTER(copy_host_address(work));
    struct fault *fault =
        groups_get(&problems->faults,
                   (struct group_key){work->call->site, NULL, problem, transfer->is_one_off});
    struct fault *leader = problem == PROBLEM_MAPPED
                               ? g_hash_table_lookup(problems->mappers, address)
                           : problem == PROBLEM_SMALL && work->is_batched ? problems->last_row
                                                                          : NULL;
    if (!fault->leader && !fault->sums.count && leader != fault)
        fault->leader = leader;
    fault = fault->leader ? fault->leader : fault;
    if (problem == PROBLEM_MAPPED)
        g_hash_table_insert(problems->mappers, address, fault);
    if (problem == PROBLEM_SMALL)
        problems->last_row = fault;
    return fault;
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
    struct fault *fault = fault_of(problems, problem, transfer);
    sums_add(&fault->sums, transfer);
    tally_add(&fault->tally, transfer->timeline->process, work->call->site, transfer->cost_ns);
    fault->rate = transfer->rate;
    fault->directions |= 1U << work->direction;
    fault->in_acc = work->call->directive != DIRECTIVE_NONE;
    return &fault->tally.remedy;
}

void problems_add(struct problems *problems, enum problem problem, const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    if (problem == PROBLEM_NOT_OVERLAPPED) {
        g_array_append_val(problems->pinned, *transfer);
        return;
    }
    struct remedy *remedy = count_in(problems, problem, transfer);
    double wire_ns = 1e9 * (double)work->copy->bytes / transfer->rate.bytes_per_second;
    if (problem == PROBLEM_PAGEABLE)
        pin(remedy, work, wire_ns);
    else if (problem == PROBLEM_STAGED && work->direction == COPY_DTOH) /* its wait must stay */
        pin(remedy, work, 0);
    else if (problem != PROBLEM_SMALL || work->is_batched)
        drop(remedy, work, problem == PROBLEM_SMALL ? wire_ns : 0);
}

void problems_add_message(struct problems *problems, const struct call *done, int64_t bytes,
                          struct link_rate rate)
{
    remedy_edit(&fault_of_run(problems, PROBLEM_STAGED)->tally.remedy, done->node + 1, CAP_OWN,
                DIRECT_MESSAGE_NS + 1e9 * (double)bytes / rate.bytes_per_second);
}

static struct sums *use_of(struct groups *uses, const struct transfer *transfer)
{
    return &((struct use *)groups_get(uses,
                                      (struct group_key){.first = transfer->work->call->site}))
                ->sums;
}

/* A line whose copies are mostly hidden has a pipeline already, whose ends must show. */
static bool is_exposed(struct groups *uses, const struct transfer *transfer)
{
    return 2 * use_of(uses, transfer)->cost_ns > use_of(uses, transfer)->copy_ns;
}

/* In a pipeline uploads, kernels and downloads run at once, but for the first and the last piece.
 */
void problems_end_device(struct problems *problems, int64_t kernel_ns)
{
    struct groups uses = groups_new(sizeof(struct use));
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
    groups_clear(&uses);
    g_array_set_size(problems->pinned, 0);
    problems->last_row = NULL;
}

static const struct advice {
    enum finding_id finding;
    int64_t least_copies;
    const char *fix, *acc_fix;
} advices[PROBLEM_COUNT] = {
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

static char *reason_words(const struct fault *fault)
{
    const struct sums *sums = &fault->sums;
    switch (fault->key.kind) {
    case PROBLEM_PAGEABLE:
        return g_strdup_printf(
            ", through pageable host memory at %s. Pinned memory could reach up to %s (%s).",
            words_rate(1e9 * (double)sums->bytes / (double)MAX(sums->cost_ns, sums->copy_ns)).text,
            words_rate(fault->rate.bytes_per_second).text, fault->rate.source);
    case PROBLEM_SMALL:
        return g_strdup_printf(
            ", one after another. With only %s each, nearly all their time is latency.",
            words_bytes((double)sums->bytes / (double)sums->count).text);
    case PROBLEM_NOT_OVERLAPPED:
        return g_strdup_printf(". For %s of that no kernel runs. The saving assumes that the work "
                               "can be done piece by piece.",
                               words_ns((double)sums->cost_ns).text);
    case PROBLEM_UNCHANGED:
        return g_strdup(", and their hashes show that this data has crossed before, unchanged.");
    case PROBLEM_SUSPECT:
        return g_strdup(
            ", each with the addresses and the size of an earlier one. That the data is the "
            "same too is only a suspicion.");
    case PROBLEM_MAPPED:
        return g_strdup(", because this directive finds its arrays absent each time that it runs.");
    default:
        return g_strdup(", only for MPI to send or receive it on the host.");
    }
}

static void add_finding(struct fault *fault, struct analysis_results *results)
{
    static const char *const ways[COPY_DIRECTION_COUNT] = {
        "to the GPU", "to the host", "within the GPU", "between GPUs", "within the host"};
    const struct advice *advice = &advices[fault->key.kind];
    const struct sums *sums = &fault->sums;
    int direction = g_bit_nth_lsf(fault->directions, -1);
    bool has_one_direction = fault->directions == 1U << direction;
    struct finding finding = tally_finding(&fault->tally, results, advice->finding);
    g_autofree char *reason = reason_words(fault);
    g_autofree char *others = tally_other_lines(&fault->tally);
    finding.is_one_off = fault->key.detail;
    finding.is_suspicion = fault->key.kind == PROBLEM_SUSPECT;
    finding.message =
        g_strdup_printf("%s %s %s %s%s%s%s", words_of(sums->count, "copy", "copies").text,
                        sums->count == 1 ? "moves" : "move", words_bytes((double)sums->bytes).text,
                        has_one_direction ? ways[direction] : "to and from the GPU",
                        finding.is_one_off ? " at start-up or shutdown" : "", reason, others);
    finding.fix = g_strdup(fault->in_acc && advice->acc_fix ? advice->acc_fix : advice->fix);
    finding.evidence =
        json_pack("{ss? sI sI sI sI sb sb sf ss}", "direction",
                  has_one_direction ? direction_name(direction) : NULL, "copies",
                  (json_int_t)sums->count, "bytes", (json_int_t)sums->bytes, "copy_ns",
                  (json_int_t)sums->copy_ns, "cost_ns", (json_int_t)sums->cost_ns, "steady_state",
                  !finding.is_one_off, "suspicion", finding.is_suspicion, "pinned_bytes_per_second",
                  fault->rate.bytes_per_second, "pinned_rate_source", fault->rate.source);
    analysis_add(results, finding, &fault->tally.remedy);
}

/* A data region also ends the allocating and freeing of its arrays. */
static void add_rules(struct problems *problems, const struct graph *graph)
{
    for (uint32_t id = 0; id < graph->activities->len; id++) {
        const struct activity *activity = ACTIVITY(graph, id);
        struct fault *fault = groups_find(
            &problems->faults, (struct group_key){activity->site, NULL, PROBLEM_MAPPED, false});
        if (fault && activity->role != ROLE_WORK && activity->kind == CALL_ALLOCATION &&
            activity->is_steady)
            remedy_rule(&(fault->leader ? fault->leader : fault)->tally.remedy, id, CAP_OWN, 0);
    }
}

void problems_finish(struct problems *problems, struct analysis_results *results)
{
    if (results->links)
        add_rules(problems, results->links->graph);
    EACH_POINTER (struct fault, fault, problems->faults.all) {
        if (fault->sums.count >= advices[fault->key.kind].least_copies)
            add_finding(fault, results);
        tally_clear(&fault->tally);
    }
    groups_clear(&problems->faults);
    g_hash_table_destroy(problems->mappers);
    g_array_unref(problems->pinned);
    g_free(problems);
}
