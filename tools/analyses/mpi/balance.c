/* The collectives of all ranks cut the run into phases. The remedy gives each rank the mean of a
 * piece of work in each phase, so it also mends an imbalance that moves from rank to rank. */
#include "tools/analyses/mpi/balance.h"

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/base/units.h"

#define TRIED_MAX 6
#define SHARE_MIN 0.002 /* of steady state, that the busiest ranks must have beyond the mean */
#define HEAVY 1.1       /* times the mean */

struct surplus {     /* of a rank over the mean */
    double net_ns;   /* in all phases */
    double heavy_ns; /* in those in which it is among the busiest */
};

struct job { /* a piece of host code, or a kernel */
    struct group_key key;
    const struct host_code *code;
    const struct activity *activity;
    guint number; /* among the jobs as they are found */
    double excess_ns, mean_ns;
    struct tally heavy;        /* the ranks above the mean, and the remedy */
    struct surplus *surpluses; /* by rank, if it is tried */
};

struct balance {
    const struct graph *graph;
    const struct sequence *meetings;
    GArray *ranks; /* struct member */
    struct groups jobs;
    GPtrArray *job_of; /* by activity; NULL for others */
    guint phases, batches;
    struct job *tried[TRIED_MAX];
    guint tried_count;
};

struct load { /* of a job in one phase */
    struct job *job;
    double sum, most, own; /* over the ranks, of the busiest, of the one in hand */
    guint rank;            /* in hand */
};

struct phase_batch { /* some phases in a row, which one thread goes through */
    const struct balance *balance;
    struct graph view;
    uint32_t *starts, *ends; /* of the phase in hand, by rank */
    struct load *loads;      /* in it, by job */
    GPtrArray *seen;         /* those that are not 0 */
    GArray *all_loads;       /* of all phases */
    struct remedy remedies[TRIED_MAX];
    struct surplus *surpluses[TRIED_MAX];
};

/* Kernels that take turns on one GPU do not show their own length, nor gain from being moved. */
static void find_jobs(struct balance *balance, const struct analysis_results *results)
{
    EACH (const struct activity, activity, balance->graph->activities) {
        const struct host_code *code =
            activity->from ? host_codes_find(results->host_codes, activity->from, activity->site)
                           : NULL;
        bool is_kernel =
            activity->role == ROLE_WORK && activity->kind == WORK_KERNEL && !results->shares_gpus;
        struct job *job = NULL;
        if (activity->is_steady && (code || is_kernel))
            job = groups_get(&balance->jobs,
                             code ? code->identity
                                  : (struct group_key){activity->site, activity->name, -1, 0});
        if (job && !job->activity)
            job->number = balance->jobs.all->len - 1;
        if (job && (!job->activity || (code && code->sample_count > job->code->sample_count))) {
            job->activity = activity;
            job->code = code;
        }
        g_ptr_array_add(balance->job_of, job);
    }
}

/* Sets each rank's first node after so many phases; a meeting's call is the last in one. */
static void find_bounds(const struct balance *balance, guint phases, uint32_t *nodes)
{
    const guint ranks = balance->ranks->len;
    const bool is_meeting = phases > 0 && phases < balance->phases;
    if (is_meeting)
        sequence_read(balance->meetings, (uint64_t)(phases - 1) * ranks, ranks, nodes);
    for (guint rank = 0; rank < ranks; rank++) {
        const struct member *member = &g_array_index(balance->ranks, struct member, rank);
        nodes[rank] = is_meeting ? nodes[rank] + 1 : phases ? member->end : member->first;
    }
}

static struct job *job_at(const struct phase_batch *batch, uint32_t id, double *ns)
{
    const struct node *node = NODE(&batch->view, id);
    struct job *job = batch->balance->job_of->pdata[node->activity];
    *ns = job && job->code ? node->lead : node->own;
    return *ns > 0 ? job : NULL;
}

static void measure_phase(struct phase_batch *batch, guint phase)
{
    double ns;
    find_bounds(batch->balance, phase, batch->starts);
    find_bounds(batch->balance, phase + 1, batch->ends);
    EACH_POINTER (struct load, load, batch->seen)
        *load = (struct load){0};
    g_ptr_array_set_size(batch->seen, 0);
    for (guint rank = 0; rank < batch->balance->ranks->len; rank++) {
        for (uint32_t id = batch->starts[rank]; id < batch->ends[rank]; id++) {
            struct job *job = job_at(batch, id, &ns);
            if (!job)
                continue;
            struct load *load = &batch->loads[job->number];
            if (!load->job)
                g_ptr_array_add(batch->seen, load);
            double own = (load->rank == rank ? load->own : 0) + ns;
            *load = (struct load){job, load->sum + ns, MAX(load->most, own), own, rank};
        }
    }
}

static void even_out(struct phase_batch *batch, guint tried, guint rank)
{
    const struct balance *balance = batch->balance;
    const struct job *job = balance->tried[tried];
    const struct load *load = &batch->loads[job->number];
    const uint32_t first = batch->starts[rank];
    const uint32_t end = batch->ends[rank];
    const double mean = load->sum / balance->ranks->len;
    double own = 0;
    double ns;
    if (!load->job)
        return;
    for (uint32_t id = first; id < end; id++)
        own += job_at(batch, id, &ns) == job ? ns : 0;
    for (uint32_t id = first; own > 0 && id < end; id++)
        if (job_at(batch, id, &ns) == job)
            remedy_edit(&batch->remedies[tried], id, job->code ? ADD_LEAD : ADD_OWN,
                        ns * (mean / own - 1));
    if (own == 0 && end > first)
        remedy_edit(&batch->remedies[tried], end - 1, ADD_LEAD, mean);
    batch->surpluses[tried][rank].net_ns += own - mean;
    if (own > HEAVY * mean && own - mean >= (load->most - mean) / 2)
        batch->surpluses[tried][rank].heavy_ns += own - mean;
}

/* Until jobs are tried it collects their loads, and then it evens those jobs out. */
static void *go_through(void *state, guint number)
{
    const struct balance *balance = state;
    const guint ranks = balance->ranks->len;
    struct phase_batch *batch = g_new(struct phase_batch, 1);
    *batch = (struct phase_batch){balance,
                                  graph_view(balance->graph),
                                  g_new0(uint32_t, ranks),
                                  g_new0(uint32_t, ranks),
                                  g_new0(struct load, balance->jobs.all->len),
                                  g_ptr_array_new(),
                                  .all_loads = ARRAY_OF(struct load)};
    for (guint i = 0; i < balance->tried_count; i++)
        batch->surpluses[i] = g_new0(struct surplus, ranks);
    for (uint64_t phase = (uint64_t)number * balance->phases / balance->batches;
         phase < (uint64_t)(number + 1) * balance->phases / balance->batches; phase++) {
        measure_phase(batch, (guint)phase);
        for (guint i = 0; !balance->tried_count && i < batch->seen->len; i++)
            g_array_append_vals(batch->all_loads, batch->seen->pdata[i], 1);
        for (guint rank = 0; rank < ranks; rank++)
            for (guint i = 0; i < balance->tried_count; i++)
                even_out(batch, i, rank);
    }
    graph_view_close(&batch->view);
    g_free(batch->starts);
    g_free(batch->ends);
    g_free(batch->loads);
    g_ptr_array_unref(batch->seen);
    return batch;
}

static bool add_batch(void *state, void *made, guint stage)
{
    const struct balance *balance = state;
    struct phase_batch *batch = made;
    (void)stage;
    EACH (const struct load, load, batch->all_loads) {
        load->job->mean_ns += load->sum / balance->ranks->len;
        load->job->excess_ns += load->most - load->sum / balance->ranks->len;
    }
    for (guint i = 0; i < balance->tried_count; i++) {
        remedy_take(&balance->tried[i]->heavy.remedy, &batch->remedies[i]);
        for (guint rank = 0; rank < balance->ranks->len; rank++) {
            balance->tried[i]->surpluses[rank].net_ns += batch->surpluses[i][rank].net_ns;
            balance->tried[i]->surpluses[rank].heavy_ns += batch->surpluses[i][rank].heavy_ns;
        }
        g_free(batch->surpluses[i]);
    }
    g_array_unref(batch->all_loads);
    g_free(batch);
    progress_add(1);
    return true;
}

static int by_excess(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(struct job *const *)b)->excess_ns, (*(struct job *const *)a)->excess_ns);
}

static void try_jobs(struct balance *balance, double least_ns)
{
    const struct pipeline pipeline = {balance,    balance->batches,
                                      1,          MIN(task_threads(), VIEWS_MAX),
                                      go_through, .pass = add_batch};
    progress_start("comparing ranks", 2 * (int64_t)balance->batches);
    pipeline_run(&pipeline);
    g_ptr_array_sort(balance->jobs.all, by_excess);
    EACH_POINTER (struct job, job, balance->jobs.all)
        if (balance->tried_count < TRIED_MAX && job->excess_ns >= least_ns)
            balance->tried[balance->tried_count++] = job;
    for (guint i = 0; i < balance->tried_count; i++)
        balance->tried[i]->surpluses = g_new0(struct surplus, balance->ranks->len);
    if (balance->tried_count)
        pipeline_run(&pipeline);
}

/* Returns true if they take turns, so that most of the excess evens out over the run. */
static bool find_heavy_ranks(struct job *job, const GArray *ranks)
{
    double most_ns = 0;
    for (guint rank = 0; rank < ranks->len; rank++)
        most_ns = MAX(most_ns, job->surpluses[rank].net_ns);
    const bool moves = most_ns < job->excess_ns / 2;
    for (guint rank = 0; rank < ranks->len; rank++) {
        const struct surplus *own = &job->surpluses[rank];
        if (own->heavy_ns > 0 && (moves || own->net_ns > most_ns / 4))
            tally_add(&job->heavy, g_array_index(ranks, struct member, rank).process, NULL,
                      (int64_t)own->heavy_ns);
    }
    return moves;
}

static void add_finding(struct job *job, struct analysis_results *results,
                        const struct tally *waiting, guint ranks, bool moves)
{
    struct finding finding = tally_finding(&job->heavy, results, FINDING_MPI_IMBALANCE);
    const struct site *wait = tally_site(waiting);
    g_autofree char *heavy = tally_who(&job->heavy);
    const guint count = job->heavy.processes->len;
    struct host_code code =
        job->code ? host_code_excess(job->code, job->heavy.processes, moves ? 0 : ranks - count)
                  : (struct host_code){0};
    g_autofree char *what = job->code ? host_code_words(&code)
                                      : g_strconcat("in the kernel ", job->activity->name, NULL);
    finding.saving_ns = (int64_t)job->excess_ns;
    finding.message = g_strdup_printf(
        "The busiest rank is %s%s. It takes %s where the mean is %s, and the difference lies %s.%s",
        moves       ? "another from step to step, among "
        : count > 1 ? "one of "
                    : "",
        heavy, words_ns(job->mean_ns + job->excess_ns).text, words_ns(job->mean_ns).text, what,
        host_code_remark(&code));
    finding_mention(&finding, wait->place, "The others wait most at %s.", site_label(wait));
    finding.fix = g_strdup(
        moves
            ? "Spread this work evenly in each step, or make the ranks meet less often, so that it "
              "evens out."
            : "Spread this work evenly over the ranks, or give the busy ones less of other work.");
    finding.evidence =
        json_pack("{sI sI so so}", "busiest_ns", (json_int_t)(job->mean_ns + job->excess_ns),
                  "mean_ns", (json_int_t)job->mean_ns, "waiting_file", cell_text(wait->place.file),
                  "waiting_line", cell_if(wait->place.file, wait->place.line));
    finding.site = *job->activity->site;
    if (job->code)
        host_code_blame(&code, &finding);
    analysis_add(results, finding, &job->heavy.remedy);
}

void balance_add_findings(struct analysis_results *results, const struct tally *waiting)
{
    const struct links *links = results->links;
    struct balance balance = {links->graph, &links->meetings, ARRAY_OF(struct member),
                              groups_new(sizeof(struct job)), .job_of = g_ptr_array_new()};
    EACH (const struct member, member, links->graph->members)
        if (member->process->rank >= 0)
            g_array_append_val(balance.ranks, *member);
    balance.phases = (guint)(links->meetings.len / MAX(balance.ranks->len, 1)) + 1;
    balance.batches = MIN(balance.phases, links->graph->slab_ends->len);
    find_jobs(&balance, results);
    try_jobs(&balance, SHARE_MIN * (double)results->document->steady_ns);
    EACH_POINTER (struct job, job, balance.jobs.all) {
        bool moves = job->surpluses && find_heavy_ranks(job, balance.ranks);
        if (job->heavy.count)
            add_finding(job, results, waiting, balance.ranks->len, moves);
        g_free(job->surpluses);
        tally_clear(&job->heavy);
    }
    g_array_unref(balance.ranks);
    groups_clear(&balance.jobs);
    g_ptr_array_unref(balance.job_of);
}
