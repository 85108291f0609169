/* Makes the transfer-* findings, one for each group of copies that one fix covers. */
#include <math.h>

#include "tools/analyses/transfers/copy_groups.h"

#define UPDATE_ADVICE " Use update where the host reads or changes an array inside the loop."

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
    [PROBLEM_NOT_OVERLAPPED] = {FINDING_TRANSFER_NOT_OVERLAPPED, 4,
                                "If the data has independent parts, split it into about eight, and "
                                "give each its copies and its kernel "
                                "on a stream of its own, with cudaMemcpyAsync.",
                                "If the data has independent parts, split it into about eight, and "
                                "give each its updates and its "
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
    [PROBLEM_MAPPED] = {FINDING_TRANSFER_REDUNDANT, 3,
                        "Put a data region around the loop that runs this." UPDATE_ADVICE, NULL},
    [PROBLEM_STAGED] =
        {FINDING_TRANSFER_MPI_STAGING, 4,
         "Pass the device pointers to MPI, which must be CUDA-aware. Else hide the exchange behind "
         "kernels that need no message.",
         "Pass the device pointers to MPI, which must be CUDA-aware, with host_data use_device. "
         "Else hide the exchange behind constructs that need no message."},
};

static const char *fix_of(const struct copy_group *group)
{
    const struct advice *advice = &advices[group->key.kind];
    if (group->round_trip_ns)
        return group->key.kind == PROBLEM_SUSPECT
                   ? "Record with --hash-transfers to be sure. If the host changes nothing, leave "
                     "the data on the GPU, and download only what the host reads."
                   : "Leave the data on the GPU: remove the upload, and download only what the "
                     "host reads.";
    if (group->key.kind == PROBLEM_MAPPED && group->is_data_region)
        return "Move this data region out of the loop that runs it." UPDATE_ADVICE;
    if (group->key.kind == PROBLEM_MAPPED && group->in_data_region)
        return "A data region is open here, but lacks these arrays. Add them to its "
               "clauses." UPDATE_ADVICE;
    return group->in_acc && advice->acc_fix ? advice->acc_fix : advice->fix;
}

/* The share of the replayed saving that a real fix gets. */
static struct estimate attained_of(const struct copy_group *group)
{
    switch (group->key.kind) {
    case PROBLEM_PAGEABLE: /* The host's staging is faster in some runs than in others. */
        return group->rate.source == RATE_ASSUMED ? (struct estimate){0.6, 0.97, 1.2}
                                                  : (struct estimate){0.7, 0.97, 1.15};
    case PROBLEM_SMALL: /* Packing takes time too. */
        return (struct estimate){0.7, 0.97, 1.15};
    case PROBLEM_NOT_OVERLAPPED: /* Real pipelines have fewer pieces, or uneven ones. */
        return (struct estimate){0.65, 0.98, 1.3};
    case PROBLEM_STAGED: /* Some MPI libraries stage the message themselves. */
        return (struct estimate){0.55, 0.95, 1.05};
    default: /* Some updates may have to stay, and so may the downloads of round trips. */
        return (struct estimate){
            fmin(0.75, 1 - (double)group->round_trip_ns / (double)MAX(group->sums.cost_ns, 1)),
            0.97, 1.15};
    }
}

/* The processes pin their buffers at the same time. */
static struct estimate pinning_of(const struct copy_group *group)
{
    const struct estimate sum = group->pinning_ns;
    const double processes = group->totals.processes->len;
    return (struct estimate){sum.low / processes, sum.likely / processes, sum.high / processes};
}

static const char *reason_words(const struct copy_group *group)
{
    const struct sums *sums = &group->sums;
    if (group->round_trip_ns)
        return group->key.kind == PROBLEM_SUSPECT
                   ? ". Data is uploaded again before the host can have read it. That it is "
                     "unchanged is only a suspicion."
                   : ". Data is uploaded again before the host can have read it, and its hashes "
                     "show that it is unchanged.";
    switch (group->key.kind) {
    case PROBLEM_PAGEABLE:
        return interned(
            ", through pageable host memory at %s. Pinned memory could reach up to %s (%s), "
            "but pinning takes about %s.",
            words_rate(1e9 * (double)sums->bytes / (double)MAX(group->covered_ns, sums->copy_ns))
                .text,
            words_rate(group->rate.bytes_per_second).text, rate_source_name(group->rate.source),
            words_ns(pinning_of(group).likely).text);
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

static const char *time_words(const struct copy_group *group)
{
    if (!group->key.detail)
        return "";
    return group->has_steady_copies && group->in_acc ? " the first time that this directive runs"
                                                     : " at start-up or shutdown";
}

static void add_finding(struct copy_group *group, struct analysis_results *results)
{
    static const char *const ways[COPY_DIRECTION_COUNT] = {
        "to the GPU", "to the host", "within the GPU", "between GPUs", "within the host"};
    const struct sums *sums = &group->sums;
    int direction = g_bit_nth_lsf(group->directions, -1);
    bool has_one_direction = group->directions == 1U << direction;
    struct finding *finding =
        totals_finding(&group->totals, results, advices[group->key.kind].finding, fix_of(group));
    finding->covered_ns = group->covered_ns;
    finding->saving_ns = MAX(finding->saving_ns, group->covered_ns / 2);
    finding->attained = attained_of(group);
    finding->fix_cost_ns = pinning_of(group);
    finding->is_one_off = group->key.detail;
    finding->is_suspicion = group->key.kind == PROBLEM_SUSPECT;
    finding->message =
        g_strdup_printf("%s %s %s %s%s%s%s", words_of(sums->count, "copy", "copies").text,
                        sums->count == 1 ? "moves" : "move", words_bytes((double)sums->bytes).text,
                        has_one_direction ? ways[direction] : "to and from the GPU",
                        time_words(group), reason_words(group), totals_other_lines(&group->totals));
    finding->evidence =
        OBJECT_OF("direction", has_one_direction ? direction_name(direction) : NULL, "copies",
                  sums->count, "bytes", sums->bytes, "copy_ns", sums->copy_ns, "cost_ns",
                  sums->cost_ns, "steady_state", json_boolean(!finding->is_one_off), "suspicion",
                  finding->is_suspicion, "pinned_bytes_per_second", group->rate.bytes_per_second,
                  "pinned_rate_source", rate_source_name(group->rate.source));
    if (group->key.kind == PROBLEM_MAPPED)
        OBJECT_ADD(finding->evidence, "in_data_region", json_boolean(group->in_data_region));
    if (group->key.kind == PROBLEM_PAGEABLE)
        OBJECT_ADD(finding->evidence, "pinning_ns", (int64_t)finding->fix_cost_ns.likely);
}

void problems_add_findings(struct problems *problems, struct analysis_results *results)
{
    copy_groups_merge(problems);
    EACH_POINTER (struct copy_group, group, problems->groups.all)
        if (group->sums.count >= advices[group->key.kind].count_min)
            add_finding(group, results);
}
