/* Counts each copy that has a problem, and notes in a remedy what the fix would change. */
#include <math.h>

#include "tools/analyses/transfers/copy_groups.h"

#define LAUNCH_NS 3000          /* from a pinned copy's call to its start */
#define RETURN_NS 5000          /* from its end to the return */
#define DIRECT_MESSAGE_NS 20000 /* the latency of a message between two GPUs */
#define PIPELINE_PIECES 8
#define PIECE_NS 2500     /* that each further piece of a copy takes on the link */
#define DUPLEX_SHARE 0.85 /* of the shorter direction, that hides behind the longer one */
#define TURNS_MIN 3       /* between uploads and downloads, to show that they belong to one loop */

struct use { /* keyed by call path */
    struct group_key key;
    struct sums sums;
    int stream; /* of its first copy */
    bool has_streams;
};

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

/* Makes a small copy a part of the one before it. The joined copy still has to move these bytes,
 * and for pageable memory the host has to stage them. */
static void pack(struct remedy *remedy, const struct transfer *transfer, double wire_ns)
{
    const struct work *work = transfer->work;
    const struct call *call = work->call;
    const struct call *first = work[-1].is_batched ? NULL : work[-1].call;
    double host_ns = (work->is_pageable ? pageable_ns(transfer) : 0) + (call->blocks ? wire_ns : 0);
    /* A pageable upload returns before it has ended, so the first piece seems cheaper than one
     * copy is. */
    if (first && work->is_pageable && work->direction == COPY_HTOD)
        host_ns += (double)MAX(0, (call->end - call->start) - (first->end - first->start));
    drop(remedy, work, wire_ns);
    remedy_edit(remedy, call->node, ADD_LEAD, host_ns);
}

/* Each buffer is pinned once, however often it is copied. */
static void add_pinning(struct problems *problems, struct copy_group *group,
                        const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    const uint64_t address = copy_host_address(work);
    struct group_sum *pinned = GROUP(struct group_sum, &problems->pinned_bytes, AS_POINTER(address),
                                     address ? NULL : work->call->site, transfer->is_one_off);
    const int64_t new_bytes = MAX(0, work->copy->bytes - (int64_t)pinned->sum);
    estimate_add(&group->pinning_ns, pinning_cost(transfer, new_bytes));
    pinned->sum += (double)new_bytes;
}

static struct copy_group *count_in(struct problems *problems, enum problem problem,
                                   const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    struct copy_group *group = copy_group_of(problems, problem, transfer);
    sums_add(&group->sums, transfer);
    totals_add(&group->totals, transfer->timeline->process, work->call->site, transfer->cost_ns);
    group->rate = transfer->rate;
    group->directions |= 1U << work->direction;
    group->in_acc = work->call->directive != DIRECTIVE_NONE;
    group->covered_ns += transfer->covered_ns;
    group->has_steady_copies |= timeline_is_steady(transfer->timeline, work->start);
    group->is_data_region |= work->call->directive == DIRECTIVE_DATA;
    group->in_data_region |= work->call->directive == DIRECTIVE_COMPUTE && transfer->in_data_region;
    return group;
}

void problems_add(struct problems *problems, enum problem problem, const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    if (problem == PROBLEM_NOT_OVERLAPPED) {
        ARRAY_ADD(problems->pinned, *transfer);
        return;
    }
    struct copy_group *group = count_in(problems, problem, transfer);
    struct remedy *remedy = &group->totals.remedy;
    double wire_ns = 1e9 * (double)work->copy->bytes / transfer->rate.bytes_per_second;
    if (problem == PROBLEM_PAGEABLE) {
        pin(remedy, work, wire_ns);
        add_pinning(problems, group, transfer);
    } else if (problem == PROBLEM_STAGED && work->direction == COPY_DTOH) {
        pin(remedy, work, 0); /* MPI must still wait for the kernel. */
    } else if (problem != PROBLEM_SMALL) {
        drop(remedy, work, 0);
    } else if (work->is_batched) {
        pack(remedy, transfer, wire_ns);
    }
}

void problems_add_round_trip(struct problems *problems, enum problem problem,
                             const struct transfer *download)
{
    struct copy_group *group = count_in(problems, problem, download);
    group->round_trip_ns += download->cost_ns;
    drop(&group->totals.remedy, download->work, 0);
}

void problems_add_message(struct problems *problems, const struct call *done, int64_t bytes,
                          struct link_rate rate)
{
    struct copy_group *group =
        GROUP(struct copy_group, &problems->groups, NULL, NULL, PROBLEM_STAGED);
    remedy_edit(&group->totals.remedy, done->node + 1, CAP_OWN,
                DIRECT_MESSAGE_NS + 1e9 * (double)bytes / rate.bytes_per_second);
    group->covered_ns += done->end - done->start;
}

static struct use *use_of(struct groups *uses, const struct transfer *transfer)
{
    return GROUP(struct use, uses, transfer->work->call->site);
}

/* Returns for how long the copies run beside kernels or beside each other. */
static int64_t add_uses(struct groups *uses, const GArray *transfers)
{
    int64_t overlap_ns = 0;
    EACH (const struct transfer, transfer, transfers) {
        struct use *use = use_of(uses, transfer);
        use->stream = use->sums.count ? use->stream : transfer->work->stream;
        use->has_streams |= transfer->work->stream != use->stream;
        sums_add(&use->sums, transfer);
        overlap_ns += MAX(0, transfer->work->end - transfer->work->start - transfer->cost_ns);
    }
    return overlap_ns;
}

/* False for a line that has a pipeline already. Then kernels hide most of its copies. Or the copies
 * take longer, so that they hide most of the kernels, and the line has several streams. */
static bool is_exposed(struct groups *uses, const struct transfer *transfer, bool hides_kernels)
{
    const struct use *use = use_of(uses, transfer);
    return 2 * use->sums.cost_ns > use->sums.copy_ns && !(hides_kernels && use->has_streams);
}

struct exposed_copies {
    double ns[2]; /* by direction */
    int64_t count, turns;
};

/* Copies can hide behind kernels, and uploads and downloads behind each other. The latter needs a
 * pipeline, whose small pieces take longer than the whole. */
static double hidden_ns(const struct exposed_copies *copies, double kernel_ns)
{
    const double shorter = fmin(copies->ns[COPY_HTOD], copies->ns[COPY_DTOH]);
    const double splitting = (double)copies->count / 2 * (PIPELINE_PIECES - 1) * PIECE_NS;
    const double both_ways =
        kernel_ns > 0 && copies->turns >= TURNS_MIN ? DUPLEX_SHARE * shorter - splitting : 0;
    return fmin(copies->ns[COPY_HTOD] + copies->ns[COPY_DTOH],
                kernel_ns + fmax(fmin(kernel_ns, shorter), both_ways));
}

/* In a pipeline, uploads, kernels and downloads overlap, except for the first and last piece. */
void problems_end_device(struct problems *problems, int64_t kernel_ns)
{
    SCOPED(groups) uses = {0};
    struct exposed_copies exposed = {0};
    const struct work *last = NULL;
    const bool hides_kernels = 2 * add_uses(&uses, problems->pinned) > kernel_ns;
    EACH (const struct transfer, transfer, problems->pinned) {
        if (!is_exposed(&uses, transfer, hides_kernels))
            continue;
        exposed.ns[transfer->work->direction] += (double)transfer->cost_ns;
        exposed.count++;
        exposed.turns += last && last->direction != transfer->work->direction;
        last = transfer->work;
    }
    const double share = (1 - 1.0 / PIPELINE_PIECES) * hidden_ns(&exposed, (double)kernel_ns) /
                         fmax(exposed.ns[COPY_HTOD] + exposed.ns[COPY_DTOH], 1);
    EACH (const struct transfer, transfer, problems->pinned)
        if (is_exposed(&uses, transfer, hides_kernels))
            remedy_edit(&count_in(problems, PROBLEM_NOT_OVERLAPPED, transfer)->totals.remedy,
                        transfer->work->node, ADD_OWN, -share * (double)transfer->cost_ns);
    g_clear_pointer(&problems->pinned, g_array_unref);
    problems->last_small = NULL;
}

/* A data region also removes the calls with which a construct allocates and frees its arrays. */
void problems_end_process(struct problems *problems, const struct timeline *timeline)
{
    EACH (const struct call, call, timeline->calls) {
        if (call->kind != CALL_ALLOCATION || !call_maps_data(call) || call->is_hidden ||
            !timeline_is_steady(timeline, call->start))
            continue;
        struct copy_group *group =
            groups_find(&problems->groups, GROUP_KEY(call->site, NULL, PROBLEM_MAPPED, false));
        if (!group)
            continue;
        remedy_edit(&group->totals.remedy, call->node + call->waits, CAP_OWN, 0);
        group->covered_ns += call->end - call->start;
    }
}

void problems_clear(struct problems *problems)
{
    EACH_POINTER (struct copy_group, group, problems->groups.all)
        totals_clear(&group->totals);
    groups_clear(&problems->groups);
    groups_clear(&problems->places);
    groups_clear(&problems->host_buffers);
    groups_clear(&problems->pinned_bytes);
}
