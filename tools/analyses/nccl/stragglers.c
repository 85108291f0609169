/* Finds the ranks that come late to NCCL's operations, and makes the nccl-straggler findings.
 *
 * A *straggler* starts its kernel well after the median rank of the operation. The remedy shortens
 * each region that has made it late, to the time that the median rank has needed there. */
#include <math.h>

#include "tools/analyses/common/totals.h"
#include "tools/analyses/nccl/lateness.h"
#include "tools/base/progress.h"
#include "tools/graph/waits.h"

#define LATE_MIN_NS 50000
#define SLOWER_MIN 1.05       /* a smaller factor is the noise of a region */
#define CAUSE_SHARE_MIN 0.002 /* of the lateness */
#define SLOW_GPU_SHARE 0.8    /* of a rank's kernel time, that must be slower */
#define NAMED_SHARE 0.25      /* of the worst rank's delay, that a rank must have to be named */

struct delay { /* keyed by a region and a process; or by a region alone, for a finding */
    struct group_key key;
    struct totals late;  /* its time is the excess */
    double own_ns;       /* on the late paths, with the excess */
    double slower_ns;    /* of that, where the other path has the region as often */
    struct groups lines; /* struct group_sum: the excess, by the call path of the operation */
};

struct rank { /* keyed by process */
    struct group_key key;
    double kernel_ns, slower_ns; /* on the late paths: of all kernels, and of slower ones */
    int slower_kernels;
    uint64_t shapes; /* the sum of the addresses of its launch shapes */
    struct delay slow_gpu;
};

struct stragglers {
    struct groups ranks, delays;
    struct groups shapes;       /* of launches in steady state */
    struct groups kernel_times; /* struct group_sum, by process and name; only on shared GPUs */
    struct lateness lateness;
    GHashTable *blamed; /* the nodes of the current slab that count already */
};

static void visit(void *state, const struct batch *batch)
{
    struct stragglers *stragglers = state;
    const struct timeline *timeline = batch->timeline;
    if (!timeline->nccl_ops->len)
        return;
    (void)GROUP(struct rank, &stragglers->ranks, timeline->process);
    EACH (const struct work, work, timeline->work) {
        if (work->kind != WORK_KERNEL || !timeline_is_steady(timeline, work->start))
            continue;
        (void)GROUP(struct group_key, &stragglers->shapes, work->shape);
        if (timeline_device(timeline, work->device)->shared)
            GROUP(struct group_sum, &stragglers->kernel_times, timeline->process,
                  work->shape->short_name)
                ->sum += (double)(work->end - work->start);
    }
}

static void wire_state(struct wire *wire, void *state)
{
    struct stragglers *stragglers = state;
    WIRE_GROUPS (struct rank, rank, wire, &stragglers->ranks, AS_PROCESS, AS_IT_IS)
        WIRE_GROUPS (struct group_key, shape, wire, &stragglers->shapes, AS_SHAPE, AS_IT_IS)
            rank->shapes += AS_NUMBER(shape->first);
    wire_sums(wire, &stragglers->kernel_times, AS_PROCESS, AS_TEXT);
}

static bool has_excess(const struct region *region, double late_ns)
{
    return region->late_ns > SLOWER_MIN * region->other_ns &&
           region->late_ns - region->other_ns > CAUSE_SHARE_MIN * late_ns;
}

/* A node may be on the paths to several operations. So its edit is a cap, which can be repeated. */
static void blame(struct stragglers *stragglers, const struct region_link *each, uint32_t late,
                  double late_ns, GHashTable *counted)
{
    const struct graph *graph = stragglers->lateness.graph;
    const struct region *region = each->region;
    const struct link *link = &each->link;
    const struct member *member = graph_member_of(graph, link->node);
    const bool is_new =
        g_hash_table_add(stragglers->blamed, AS_POINTER(2 * (int64_t)link->node + link->is_gap));
    if (member && is_new && region_is_kernel(region))
        GROUP(struct rank, &stragglers->ranks, member->process)->kernel_ns += link->ns;
    if (!member || !has_excess(region, late_ns))
        return;
    struct delay *delay = GROUP(struct delay, &stragglers->delays, region, member->process);
    const struct node *node = NODE(graph, link->node);
    const double excess_ns = link->ns * (1 - region->other_ns / region->late_ns);
    remedy_edit(&delay->late.remedy, link->node, link->is_gap ? CAP_LEAD : CAP_OWN,
                fmax(0, (link->is_gap ? node->lead : node->own) - excess_ns));
    if (!is_new)
        return;
    totals_add(&delay->late, member->process, NULL, llround(excess_ns));
    delay->late.count -= !g_hash_table_add(counted, delay);
    delay->own_ns += link->ns;
    delay->slower_ns += region->late_count == region->other_count ? link->ns : 0;
    GROUP(struct group_sum, &delay->lines, ACTIVITY_OF(graph, late)->site)->sum += excess_ns;
}

struct start { /* of a kernel */
    uint32_t node;
    double time;
};

struct arrival { /* of a rank that has waited */
    struct start own, last;
};

static void explain(struct stragglers *stragglers, struct start late, struct start median)
{
    const struct graph *graph = stragglers->lateness.graph;
    const double late_ns = late.time - median.time;
    const double error_ns = graph_clock_error(graph, late.node, median.node);
    if (late_ns < LATE_MIN_NS + error_ns || !ACTIVITY_OF(graph, late.node)->is_steady)
        return;
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    lateness_compare(&stragglers->lateness, late.node, median.node);
    EACH (const struct region_link, link, stragglers->lateness.links)
        blame(stragglers, link, late.node, late_ns, counted);
}

/* The waits for one kernel come together, with the earliest waiter first. */
static int by_last(gconstpointer a, gconstpointer b)
{
    const struct arrival *left = a;
    const struct arrival *right = b;
    int order = COMPARE(left->last.time, right->last.time);
    order = order ? order : COMPARE(left->last.node, right->last.node);
    return order ? order : COMPARE(left->own.time, right->own.time);
}

static GArray *arrivals_of(struct links *links, const GArray *waits)
{
    g_autoptr(GArray) ids = ARRAY_OF(uint32_t);
    GArray *arrivals = ARRAY_OF(struct arrival);
    EACH (const struct wait, wait, waits)
        g_array_append_val(ids, (uint32_t){wait->waiter - 1});
    g_autoptr(GArray) starts = shards_read_nodes(links, ids);
    const struct node *start = (const struct node *)(void *)starts->data;
    EACH (const struct wait, wait, waits)
        g_array_append_val(arrivals, ((struct arrival){{wait->waiter - 1, (start++)->time},
                                                       {wait->late, wait->time}}));
    g_array_sort(arrivals, by_last);
    return arrivals;
}

static void explain_slab(struct stragglers *stragglers, const GArray *arrivals)
{
    const struct arrival *all = (const struct arrival *)(void *)arrivals->data;
    for (guint first = 0, end = 0; first < arrivals->len; first = end) {
        while (end < arrivals->len && all[end].last.node == all[first].last.node)
            end++;
        const guint middle = first + (end - first) / 2;
        for (guint i = middle + 1; i <= end; i++)
            explain(stragglers, i < end ? all[i].own : all[first].last, all[middle].own);
    }
    g_hash_table_remove_all(stragglers->blamed);
}

static double kernel_time(const struct stragglers *stragglers, const void *process,
                          const struct region *region)
{
    const struct group_sum *time =
        groups_find(&stragglers->kernel_times, GROUP_KEY(process, region->activity->name));
    return time ? time->sum : 0;
}

/* On a shared GPU some rank's kernel must end last. The turns of n processes can also make a kernel
 * n times as long, but no longer. */
static bool is_from_sharing(const struct stragglers *stragglers, const struct delay *delay)
{
    const double own_ns = kernel_time(stragglers, delay->key.second, delay->key.first);
    const guint count = stragglers->ranks.all->len;
    guint shorter = 0;
    if (!region_is_kernel(delay->key.first) || own_ns == 0)
        return false;
    EACH_POINTER (const struct rank, rank, stragglers->ranks.all)
        shorter += count * kernel_time(stragglers, rank->key.first, delay->key.first) < own_ns;
    return 2 * shorter < count;
}

static bool has_slow_gpu(const struct rank *rank)
{
    return rank->slower_kernels > 1 && rank->slower_ns >= SLOW_GPU_SHARE * rank->kernel_ns;
}

static void delay_clear(struct delay *delay)
{
    totals_clear(&delay->late);
    groups_clear(&delay->lines);
}

static void delay_merge(struct delay *delay, struct delay *more, bool names_ranks)
{
    EACH_POINTER (const struct group_sum, line, more->lines.all)
        GROUP(struct group_sum, &delay->lines, line->key.first)->sum += line->sum;
    delay->own_ns += names_ranks ? more->own_ns : 0;
    if (names_ranks)
        totals_merge(&delay->late, &more->late);
    else
        remedy_take(&delay->late.remedy, &more->late.remedy);
}

static struct finding *add_finding(struct delay *delay, struct analysis_results *results,
                                   const char *cause, const char *fix)
{
    struct finding *finding = totals_finding(&delay->late, results, FINDING_NCCL_STRAGGLER, fix);
    groups_sort(&delay->lines, offsetof(struct group_sum, sum));
    const struct site *line = ((struct group_sum *)delay->lines.all->pdata[0])->key.first;
    finding->attained = (struct estimate){0.75, 1, 1};
    finding_add_place(finding, line->place, "The others wait in NCCL at %s.", site_label(line));
    finding->evidence = OBJECT_OF("cause", cause, "delays", delay->late.count, "delay_ns",
                                  delay->late.total_ns, LINE_MEMBERS("waiting_", line->place));
    return finding;
}

static const char *region_words(const struct region *region)
{
    const struct activity *activity = region->activity;
    if (region_is_kernel(region))
        return interned("in the kernel %s", activity->name);
    return interned("in %s", activity->name ? activity->name
                                            : path_kind_name(critical_path_kind(activity, false)));
}

static void add_region(struct delay *delay, struct analysis_results *results, guint ranks)
{
    const struct region *region = delay->key.first;
    const struct totals *late = &delay->late;
    const bool moves = 2 * late->processes->len > ranks;
    const struct host_code code = region->code
                                      ? host_code_excess(region->code, late->processes,
                                                         moves ? 0 : ranks - late->processes->len)
                                      : (struct host_code){0};
    struct finding *finding = add_finding(
        delay, results, path_kind_name(critical_path_kind(region->activity, region->code != NULL)),
        moves ? "Give all ranks the same amount of this work in each step, or do it ahead of time "
                "on another thread."
              : "Take this work off the late rank, spread it over all ranks, or do it beside the "
                "step on another thread.");
    finding->message = g_strdup_printf(
        "The others wait for %s%s, %s, by %s. The delay arises %s.%s",
        moves ? "a different rank from step to step, among " : "", totals_ranks(late),
        words_of(late->count, "time", "times").text, mean_words(late->total_ns, late->count),
        region->code ? host_code_words(&code) : region_words(region), host_code_remark(&code));
    finding->site = *region->activity->site;
    if (region->code)
        host_code_blame(&code, finding);
}

static void add_slow_gpu(const struct stragglers *stragglers, struct rank *rank,
                         struct analysis_results *results)
{
    struct delay *delay = &rank->slow_gpu;
    const struct process *process = rank->key.first;
    const struct region *longest = delay->key.first;
    guint alike = 0;
    EACH_POINTER (const struct rank, other, stragglers->ranks.all)
        alike += other->shapes == rank->shapes;
    const bool has_same_work = alike > 1 && 2 * alike >= stragglers->ranks.all->len;
    const double excess_ns = (double)delay->late.total_ns;
    struct finding *finding = add_finding(
        delay, results, has_same_work ? "slow GPU" : "more work",
        has_same_work ? "Check that GPU's clocks, power limit, temperature and other users, with "
                        "nvidia-smi -q -d PERFORMANCE. Move the rank to another GPU to confirm it."
                      : "Give all ranks the same amount of data in each step.");
    finding->message = g_strdup_printf(
        "The others wait for %s on %s, because nearly all its kernels take longer, by %s. %s",
        totals_ranks(&delay->late), process->host,
        words_share(excess_ns, delay->own_ns - excess_ns).text,
        has_same_work ? "They have the same launch sizes as on other ranks, so the GPU seems slow."
                      : "Their launch sizes differ, so the rank seems to have more work.");
    finding->site = *longest->activity->site;
}

static int by_excess(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const struct delay *const *)b)->late.total_ns,
                   (*(const struct delay *const *)a)->late.total_ns);
}

static void add_findings(struct stragglers *stragglers, struct analysis_results *results)
{
    SCOPED(groups) regions = {0};
    SCOPED(groups) worst = {0}; /* struct group_sum, by region */
    g_ptr_array_sort(stragglers->delays.all, by_excess);
    EACH_POINTER (const struct delay, delay, stragglers->delays.all) {
        struct rank *rank = GROUP(struct rank, &stragglers->ranks, delay->key.second);
        if (region_is_kernel(delay->key.first) && delay->slower_ns > 0 && !results->shares_gpus) {
            rank->slower_ns += delay->slower_ns;
            rank->slower_kernels++;
        }
    }
    EACH_POINTER (struct delay, delay, stragglers->delays.all) {
        struct rank *rank = GROUP(struct rank, &stragglers->ranks, delay->key.second);
        const struct region *region = delay->key.first;
        const double ns = (double)delay->late.total_ns;
        if (!delay->late.count || is_from_sharing(stragglers, delay))
            continue;
        if (region_is_kernel(region) && has_slow_gpu(rank)) {
            rank->slow_gpu.key.first = rank->slow_gpu.key.first ? rank->slow_gpu.key.first : region;
            delay_merge(&rank->slow_gpu, delay, true);
            continue;
        }
        double *most_ns = &GROUP(struct group_sum, &worst, region)->sum;
        *most_ns = fmax(*most_ns, ns);
        delay_merge(GROUP(struct delay, &regions, region), delay, ns >= NAMED_SHARE * *most_ns);
    }
    EACH_POINTER (struct delay, delay, regions.all) {
        add_region(delay, results, stragglers->ranks.all->len);
        delay_clear(delay);
    }
    EACH_POINTER (struct rank, rank, stragglers->ranks.all) {
        if (rank->slow_gpu.late.count)
            add_slow_gpu(stragglers, rank, results);
        delay_clear(&rank->slow_gpu);
    }
}

static void explain_waits(struct stragglers *stragglers, struct links *links)
{
    progress_start("explaining waits in NCCL", links->waits->len);
    for (guint slab = 0; slab < links->waits->len; slab++) {
        g_autoptr(GArray) waits = waits_of_all(links, slab, 1U << WAIT_NCCL_MUTUAL);
        g_autoptr(GArray) arrivals = arrivals_of(links, waits);
        explain_slab(stragglers, arrivals);
        progress_add(1);
    }
}

static void finish(void *state, struct analysis_results *results)
{
    struct stragglers *stragglers = state;
    if (stragglers->ranks.all && results->links && !results->error) {
        stragglers->lateness = lateness_new(results->links->graph, results->host_codes);
        stragglers->blamed = g_hash_table_new(NULL, NULL);
        explain_waits(stragglers, results->links);
        if (stragglers->delays.all)
            add_findings(stragglers, results);
        g_hash_table_destroy(stragglers->blamed);
        lateness_clear(&stragglers->lateness);
    }
}

static void clear(void *state)
{
    struct stragglers *stragglers = state;
    EACH_POINTER (struct delay, delay, stragglers->delays.all)
        delay_clear(delay);
    groups_clear(&stragglers->shapes);
    groups_clear(&stragglers->delays);
    groups_clear(&stragglers->ranks);
    groups_clear(&stragglers->kernel_times);
}

const struct analysis nccl_stragglers_analysis = {"nccl stragglers",
                                                  SUBJECT_MPI,
                                                  INPUT_TIMELINE | INPUT_GRAPH,
                                                  .visit = visit,
                                                  .finish = finish,
                                                  .wire = wire_state,
                                                  .clear = clear,
                                                  .state_size = sizeof(struct stragglers)};
