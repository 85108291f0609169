/* Finds work of which some ranks have more than others, and makes the mpi-imbalance findings. */
#include "tools/analyses/common/totals.h"
#include "tools/analyses/mpi/loads.h"

#define SHARE_MIN 0.002 /* of steady state, that the busiest ranks must have beyond the mean */

struct region { /* a piece of host code, or a kernel */
    struct group_key key;
    const struct host_code *code;
    const struct activity *activity;
    guint number; /* its index in order of discovery */
    double excess_ns, mean_ns;
    struct totals heavy; /* the ranks above the mean, and the remedy */
};

#define LOAD(loads, region) (&g_array_index((loads)->regions, struct region_load, (region)->number))

/* Kernels on a shared GPU are left out: their recorded times include the turns of other ranks, and
 * moving them to another rank gains nothing. */
static void find_regions(struct groups *regions, struct loads *loads,
                         const struct analysis_results *results)
{
    EACH (const struct activity, activity, results->links->graph->activities) {
        const struct host_code *code =
            activity->from ? host_codes_find(results->host_codes, activity->from, activity->site)
                           : NULL;
        bool is_kernel =
            activity->role == ROLE_WORK && activity->kind == WORK_KERNEL && !results->shares_gpus;
        struct region *region = NULL;
        if (activity->is_steady && (code || is_kernel))
            region = groups_get(regions, code ? code->identity
                                              : GROUP_KEY(activity->site, activity->name, -1));
        if (region && !region->activity)
            region->number = g_array_set_size(loads->regions, regions->all->len)->len - 1;
        if (region &&
            (!region->activity || (code && code->sample_count > region->code->sample_count))) {
            region->activity = activity;
            region->code = code;
            LOAD(loads, region)->activity = loads->region_of->len;
        }
        g_array_append_val(loads->region_of, (int){region ? (int)region->number : NO_REGION});
    }
}

/* Returns true if the imbalance moves between ranks, so that most of it evens out over the run. */
static bool find_heavy_ranks(struct region *region, const struct surplus *surpluses,
                             const struct links *links)
{
    double most_ns = 0;
    for (guint rank = 0; rank < links->ranks; rank++)
        most_ns = MAX(most_ns, surpluses[rank].net_ns);
    const bool moves = most_ns < region->excess_ns / 2;
    EACH (const struct member, member, links->graph->members) {
        if (member->process->rank < 0)
            continue;
        const struct surplus *own = surpluses++;
        if (own->heavy_ns > 0 && (moves || own->net_ns > most_ns / 4))
            totals_add(&region->heavy, member->process, NULL, (int64_t)own->heavy_ns);
    }
    return moves;
}

static void add_finding(struct region *region, struct analysis_results *results, guint ranks,
                        bool moves)
{
    struct finding *finding = totals_finding(
        &region->heavy, results, FINDING_MPI_IMBALANCE,
        moves
            ? "Spread this work evenly in each step, or make the ranks meet less often, so that it "
              "evens out."
            : "Spread this work evenly over the ranks, or give the busy ones less of other work.");
    const struct site *wait = results->longest_wait;
    const guint count = region->heavy.processes->len;
    struct host_code code = region->code ? host_code_excess(region->code, region->heavy.processes,
                                                            moves ? 0 : ranks - count)
                                         : (struct host_code){0};
    finding->saving_ns = finding->covered_ns = (int64_t)region->excess_ns;
    finding->attained = (struct estimate){0.7, 1, 1};
    finding->message = g_strdup_printf(
        "The busiest rank is %s%s. It takes %s where the mean is %s, and the difference lies %s.%s",
        moves       ? "another from step to step, among "
        : count > 1 ? "one of "
                    : "",
        totals_ranks(&region->heavy), words_ns(region->mean_ns + region->excess_ns).text,
        words_ns(region->mean_ns).text,
        region->code ? host_code_words(&code)
                     : interned("in the kernel %s", region->activity->name),
        host_code_remark(&code));
    finding_add_place(finding, wait->place, "The others wait most at %s.", site_label(wait));
    finding->evidence =
        OBJECT_OF("busiest_ns", (int64_t)(region->mean_ns + region->excess_ns), "mean_ns",
                  (int64_t)region->mean_ns, LINE_MEMBERS("waiting_", wait->place));
    finding->site = *region->activity->site;
    if (region->code)
        host_code_blame(&code, finding);
}

static void finish(void *state G_GNUC_UNUSED, struct analysis_results *results)
{
    struct links *links = results->links;
    if (!results->longest_wait)
        return;
    SCOPED(groups) regions = groups_new(sizeof(struct region));
    struct loads loads = {ARRAY_OF(struct region_load), ARRAY_OF(int),
                          SHARE_MIN * (double)results->document->steady_ns};
    find_regions(&regions, &loads, results);
    shards_run(links, loads_job, &loads);
    EACH_POINTER (struct region, region, regions.all) {
        region->excess_ns = LOAD(&loads, region)->excess_ns;
        region->mean_ns = LOAD(&loads, region)->mean_ns;
        region->heavy.remedy = LOAD(&loads, region)->remedy;
    }
    groups_sort(&regions, offsetof(struct region, excess_ns));
    EACH_POINTER (struct region, region, regions.all) {
        g_autofree struct surplus *surpluses = LOAD(&loads, region)->surpluses;
        bool moves = surpluses && find_heavy_ranks(region, surpluses, links);
        /* If the others wait for this work in NCCL, that is a straggler. */
        const bool waits_in_mpi =
            !links->has_nccl || 2 * (double)results->mpi_wait_ns >= region->excess_ns;
        if (region->heavy.count && waits_in_mpi)
            add_finding(region, results, links->ranks, moves);
        totals_clear(&region->heavy);
    }
    g_array_unref(loads.regions);
    g_array_unref(loads.region_of);
}

const struct analysis imbalance_analysis = {"imbalance", SUBJECT_MPI, INPUT_GRAPH, .finish = finish,
                                            .job = loads_job};
