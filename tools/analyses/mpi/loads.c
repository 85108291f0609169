/* There are two passes over batches of phases. In the first, each shard measures its ranks, and
 * rank 0 adds up the loads. In the second, each shard makes its part of the remedies. */
#include "tools/analyses/mpi/loads.h"

#include <math.h>

#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/trace/distributed/mail.h"

#define CHOSEN_MAX 6 /* regions that get a remedy */
#define HEAVY 1.1    /* A rank is heavy if it has more than this times the mean. */

/* Of a region in one phase. Each rank adds whole nanoseconds, so the order does not matter. */
struct load {
    uint32_t phase, region;
    double sum, most; /* of all ranks, and of the busiest rank */
};

struct own_rank {
    const struct member *member;
    guint number; /* among all ranks */
};

struct balance {
    const struct links *links;
    struct loads *loads;
    GArray *ranks; /* struct own_rank, of this shard */
    guint batches;
    struct sequence *measured; /* on rank 0: the loads of each batch */
    guint chosen[CHOSEN_MAX], chosen_count;
};

struct tally {     /* of loads in one phase */
    GArray *loads; /* by region */
    GArray *seen;  /* the guint regions whose loads are not 0 */
};

struct batch_work {
    const struct balance *balance;
    guint number;
    struct graph view;
    struct mail mail;
    uint32_t *starts, *ends; /* the nodes of the current phase, for each own rank */
    GArray *loads;           /* the result of the first pass */
    struct remedy remedies[CHOSEN_MAX];
    struct surplus *surpluses[CHOSEN_MAX]; /* for each own rank */
};

#define REGION(balance, number) \
    (&g_array_index((balance)->loads->regions, struct region_load, number))
#define OWN_RANK(balance, index) (&g_array_index((balance)->ranks, struct own_rank, index))

static struct tally tally_new(const struct balance *balance)
{
    return (struct tally){g_array_set_size(ARRAY_OF(struct load), balance->loads->regions->len),
                          ARRAY_OF(guint)};
}

static void tally_clear(struct tally *tally)
{
    g_array_unref(tally->loads);
    g_array_unref(tally->seen);
}

static void tally_add(struct tally *tally, struct load more)
{
    struct load *load = &g_array_index(tally->loads, struct load, more.region);
    if (load->sum == 0 && more.sum > 0)
        g_array_append_val(tally->seen, more.region);
    *load =
        (struct load){more.phase, more.region, load->sum + more.sum, MAX(load->most, more.most)};
}

/* Moves one of the loads out. Returns false if there is none. */
static bool tally_take(struct tally *tally, struct load *load)
{
    if (!tally->seen->len)
        return false;
    const guint region = g_array_index(tally->seen, guint, tally->seen->len - 1);
    g_array_set_size(tally->seen, tally->seen->len - 1);
    *load = g_array_index(tally->loads, struct load, region);
    g_array_index(tally->loads, struct load, region) = (struct load){0};
    return true;
}

/* Sets each own rank's first node after so many phases. A collective's call is the last node of a
 * phase. */
static void find_bounds(const struct balance *balance, guint phases, uint32_t *nodes)
{
    const guint ranks = balance->ranks->len;
    const bool is_inner = phases > 0 && phases < balance->links->phases;
    if (is_inner)
        sequence_read(&balance->links->phase_ends, (uint64_t)(phases - 1) * ranks, ranks, nodes);
    for (guint rank = 0; rank < ranks; rank++) {
        const struct member *member = OWN_RANK(balance, rank)->member;
        nodes[rank] = is_inner ? nodes[rank] + 1 : phases ? member->end : member->first;
    }
}

static void enter_phase(struct batch_work *work, guint phase)
{
    find_bounds(work->balance, phase, work->starts);
    find_bounds(work->balance, phase + 1, work->ends);
}

static guint first_phase_of(const struct balance *balance, guint batch)
{
    return (guint)((uint64_t)batch * balance->links->phases / balance->batches);
}

static struct batch_work *begin_batch(const struct balance *balance, guint number)
{
    const struct batch_work work = {
        balance,
        number,
        graph_view(balance->links->graph),
        mail_new(balance->links->team, team_tag_of(number), sizeof(struct load)),
        g_new0(uint32_t, balance->ranks->len),
        .ends = g_new0(uint32_t, balance->ranks->len)};
    return copy_of(&work, sizeof work);
}

/* Only the results are left. */
static struct batch_work *end_batch(struct batch_work *work)
{
    graph_view_close(&work->view);
    mail_clear(&work->mail);
    g_free(work->starts);
    g_free(work->ends);
    return work;
}

static int region_at(const struct batch_work *work, uint32_t id, double *ns)
{
    const struct node *node = NODE(&work->view, id);
    const int region = g_array_index(work->balance->loads->region_of, int, node->activity);
    *ns = ACTIVITY(&work->view, node->activity)->from ? node->lead : node->own;
    return *ns > 0 ? region : NO_REGION;
}

static void *measure_batch(void *state, guint number)
{
    const struct balance *balance = state;
    struct batch_work *work = begin_batch(balance, number);
    SCOPED(tally) of_rank = tally_new(balance);
    SCOPED(tally) of_shard = tally_new(balance);
    struct load load;
    for (guint phase = first_phase_of(balance, number); phase < first_phase_of(balance, number + 1);
         phase++) {
        enter_phase(work, phase);
        for (guint rank = 0; rank < balance->ranks->len; rank++) {
            for (uint32_t id = work->starts[rank]; id < work->ends[rank]; id++) {
                double ns;
                const int region = region_at(work, id, &ns);
                if (region != NO_REGION)
                    tally_add(&of_rank, (struct load){phase, region, rint(ns), 0});
            }
            while (tally_take(&of_rank, &load))
                tally_add(&of_shard, (struct load){phase, load.region, load.sum, load.sum});
        }
        while (tally_take(&of_shard, &load))
            mail_post(&work->mail, 0, &load);
    }
    work->loads = mail_deliver(&work->mail, NULL);
    array_sort_by_number(work->loads);
    return end_batch(work);
}

static bool add_loads(void *state, void *made, guint stage G_GNUC_UNUSED)
{
    const struct balance *balance = state;
    g_autofree struct batch_work *work = made;
    g_autoptr(GArray) parts = work->loads;
    SCOPED(tally) tally = tally_new(balance);
    const struct load *all = (const struct load *)(void *)parts->data;
    for (guint i = 0; i < parts->len; i++) {
        tally_add(&tally, all[i]);
        if (i + 1 < parts->len && all[i + 1].phase == all[i].phase)
            continue;
        for (struct load load; tally_take(&tally, &load);) {
            const double mean = load.sum / balance->links->ranks;
            REGION(balance, load.region)->mean_ns += mean;
            REGION(balance, load.region)->excess_ns += load.most - mean;
            SEQUENCE_ADD(&balance->measured[work->number], load);
        }
    }
    progress_add(1);
    return true;
}

/* A rank that has none of a region's work gets its share before the call that follows the region
 * on the others. At the end of the phase, it could not run beside theirs. */
static uint32_t place_for_share(const struct graph *graph, const struct site *site, uint32_t first,
                                uint32_t end)
{
    for (uint32_t id = first; id < end; id++) {
        const struct activity *activity = ACTIVITY_OF(graph, id);
        if (activity->role == ROLE_CALL && activity->site == site)
            return id;
    }
    return end - 1;
}

/* The load's region is an index into the chosen ones. */
static void even_out(struct batch_work *work, const struct load *load, guint rank)
{
    const struct balance *balance = work->balance;
    const int region = (int)balance->chosen[load->region];
    const struct activity *activity = ACTIVITY(&work->view, REGION(balance, region)->activity);
    struct remedy *remedy = &work->remedies[load->region];
    struct surplus *surplus = &work->surpluses[load->region][rank];
    const uint32_t first = work->starts[rank];
    const uint32_t end = work->ends[rank];
    const double mean = load->sum / balance->links->ranks;
    double own = 0;
    double ns;
    for (uint32_t id = first; id < end; id++)
        own += region_at(work, id, &ns) == region ? ns : 0;
    for (uint32_t id = first; own > 0 && id < end; id++)
        if (region_at(work, id, &ns) == region)
            remedy_edit(remedy, id, activity->from ? ADD_LEAD : ADD_OWN, ns * (mean / own - 1));
    if (own == 0 && end > first)
        remedy_edit(remedy, place_for_share(&work->view, activity->site, first, end), ADD_LEAD,
                    mean);
    surplus->net_ns += own - mean;
    if (own > HEAVY * mean && own - mean >= (load->most - mean) / 2)
        surplus->heavy_ns += own - mean;
}

static GArray *share_chosen_loads(struct batch_work *work)
{
    const struct balance *balance = work->balance;
    struct cursor loads = cursor_of(&balance->measured[work->number]);
    for (const struct load *load; (load = cursor_next(&loads));)
        for (guint i = 0; i < balance->chosen_count; i++)
            if (balance->chosen[i] == load->region)
                mail_post_to_all(&work->mail,
                                 &(struct load){load->phase, i, load->sum, load->most});
    cursor_close(&loads);
    return mail_deliver(&work->mail, NULL);
}

static void *even_out_batch(void *state, guint number)
{
    const struct balance *balance = state;
    struct batch_work *work = begin_batch(balance, number);
    g_autoptr(GArray) loads = share_chosen_loads(work);
    const struct load *all = (const struct load *)(void *)loads->data;
    for (guint i = 0; i < balance->chosen_count; i++)
        work->surpluses[i] = g_new0(struct surplus, balance->ranks->len);
    for (guint first = 0, end = 0; first < loads->len; first = end) {
        while (end < loads->len && all[end].phase == all[first].phase)
            end++;
        enter_phase(work, all[first].phase);
        for (guint rank = 0; rank < balance->ranks->len; rank++)
            for (guint i = first; i < end; i++)
                even_out(work, &all[i], rank);
    }
    return end_batch(work);
}

static bool add_remedies(void *state, void *made, guint stage G_GNUC_UNUSED)
{
    const struct balance *balance = state;
    g_autofree struct batch_work *work = made;
    for (guint i = 0; i < balance->chosen_count; i++) {
        struct region_load *region = REGION(balance, balance->chosen[i]);
        remedy_take(&region->remedy, &work->remedies[i]);
        for (guint rank = 0; rank < balance->ranks->len; rank++) {
            struct surplus *surplus = &region->surpluses[OWN_RANK(balance, rank)->number];
            surplus->net_ns += work->surpluses[i][rank].net_ns;
            surplus->heavy_ns += work->surpluses[i][rank].heavy_ns;
        }
        g_free(work->surpluses[i]);
    }
    progress_add(1);
    return true;
}

static int by_excess(gconstpointer a, gconstpointer b, gpointer state)
{
    const struct balance *balance = state;
    return COMPARE(REGION(balance, *(const guint *)b)->excess_ns,
                   REGION(balance, *(const guint *)a)->excess_ns);
}

static void choose_regions(struct balance *balance)
{
    g_autoptr(GArray) large = ARRAY_OF(guint);
    for (guint i = 0; i < balance->loads->regions->len; i++)
        if (REGION(balance, i)->excess_ns >= balance->loads->excess_min_ns)
            g_array_append_val(large, i);
    g_array_sort_with_data(large, by_excess, balance);
    EACH (const guint, region, large)
        if (balance->chosen_count < CHOSEN_MAX)
            balance->chosen[balance->chosen_count++] = *region;
}

static void wire_regions(struct wire *wire, void *state)
{
    const struct loads *loads = state;
    wire_array(wire, loads->regions);
    wire_array(wire, loads->region_of);
}

static void wire_choice(struct wire *wire, void *state)
{
    struct balance *balance = state;
    WIRE(wire, balance->chosen);
    WIRE(wire, balance->chosen_count);
}

/* Moves the workers' results for a region to rank 0. */
static void join_results(const struct balance *balance, struct region_load *region)
{
    struct of_rank {
        uint64_t number;
        struct surplus surplus;
    };
    SCOPED(mail) mail = mail_new(balance->links->team, MAIN_TAG, sizeof(struct of_rank));
    EACH (const struct own_rank, rank, balance->ranks)
        mail_post(&mail, 0, &(struct of_rank){rank->number, region->surpluses[rank->number]});
    g_autoptr(GArray) all = mail_deliver(&mail, NULL);
    EACH (const struct of_rank, rank, all)
        region->surpluses[rank->number] = rank->surplus;
    shards_join_remedies(balance->links->team, &region->remedy);
}

static void run_pass(struct balance *balance, void *(*make)(void *state, guint batch),
                     bool (*add)(void *state, void *made, guint stage))
{
    pipeline_run(&(struct pipeline){balance, balance->batches, 1, MIN(task_threads(), VIEWS_MAX),
                                    make, .pass = add});
}

static GArray *own_ranks(const struct graph *graph)
{
    GArray *ranks = ARRAY_OF(struct own_rank);
    guint number = 0;
    EACH (const struct member, member, graph->members) {
        if (member->process->rank >= 0 && graph_holds(graph, member->first))
            g_array_append_val(ranks, ((struct own_rank){member, number}));
        number += member->process->rank >= 0;
    }
    return ranks;
}

void loads_job(struct links *links, void *state)
{
    g_autoptr(GArray) regions = ARRAY_OF(struct region_load); /* a worker's */
    g_autoptr(GArray) region_of = ARRAY_OF(int);
    g_autoptr(GArray) ranks = own_ranks(links->graph);
    const guint batches = MIN(links->phases, links->graph->slab_ends->len);
    g_autofree struct sequence *measured = g_new0(struct sequence, batches);
    struct balance balance = {links, state ? state : &(struct loads){regions, region_of, INFINITY},
                              ranks, batches, .measured = measured};
    team_broadcast(links->team, wire_regions, balance.loads);
    progress_start("comparing ranks", 2 * (int64_t)batches);
    run_pass(&balance, measure_batch, add_loads);
    choose_regions(&balance);
    team_broadcast(links->team, wire_choice, &balance);
    for (guint i = 0; i < balance.chosen_count; i++)
        REGION(&balance, balance.chosen[i])->surpluses = g_new0(struct surplus, links->ranks);
    if (balance.chosen_count)
        run_pass(&balance, even_out_batch, add_remedies);
    for (guint i = 0; i < balance.chosen_count; i++)
        join_results(&balance, REGION(&balance, balance.chosen[i]));
    for (guint i = 0; i < batches; i++)
        sequence_clear(&measured[i]);
    EACH (struct region_load, region, regions)
        g_free(region->surpluses);
}
