/* Finds the cycles among stuck ranks, and makes one finding of those that run through the same
 * lines. */
#include "tools/analyses/debug/parts.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"

#define HOPS_NAMED 8 /* in the message */
#define HOPS_TOLD 5  /* each with its line */

struct hop {
    const struct standing *standing, *next;
    const struct thread *thread;
    const struct need *need;
};

static struct hop hop_from(const struct blocking *blocking, const struct standing *standing)
{
    const struct block *block =
        &g_array_index(blocking_of(blocking, standing)->blocks, struct block, 0);
    struct hop hop = {standing, standing, block->thread,
                      &g_array_index(block->needs, struct need, 0)};
    EACH (const struct need, need, block->needs) {
        if (!need_is_hopeless(blocking, need))
            continue;
        EACH_POINTER (const struct standing, other, need->others)
            if (blocking_is_stuck(blocking, other))
                return (struct hop){standing, other, block->thread, need};
    }
    return hop;
}

struct knot { /* keyed by the lines of its cycles */
    struct group_key key;
    GArray *cycle; /* the first, as hops */
    GPtrArray *standings;
    int cycles;
};

/* A rank that waits for a message says more than the many that wait for it in a collective. */
static guint most_telling(const GArray *cycle)
{
    for (guint i = 0; i < cycle->len; i++) {
        const struct operation *operation = g_array_index(cycle, struct hop, i).need->operation;
        if (operation && operation->kind != POST_COLLECTIVE)
            return i;
    }
    for (guint i = 0; i < cycle->len; i++)
        if (g_array_index(cycle, struct hop, i).need->operation)
            return i;
    return 0;
}

static void add_cycle(struct groups *knots, const struct hop *hops, int first)
{
    g_autoptr(GArray) cycle = ARRAY_OF(struct hop);
    uint64_t lines = 0;
    int rank = first;
    do {
        g_array_append_val(cycle, hops[rank]);
        lines += XXH3_64bits(&hops[rank].thread->call_site, sizeof(void *));
        rank = hops[rank].next->process->rank;
    } while (rank != first);
    struct knot *knot = groups_get(knots, (struct group_key){.kind = (int64_t)lines});
    EACH (const struct hop, hop, cycle)
        standings_add(&knot->standings, hop->standing);
    if (knot->cycles++)
        return;
    knot->cycle = ARRAY_OF(struct hop);
    for (guint i = 0, start = most_telling(cycle); i < cycle->len; i++)
        g_array_append_val(knot->cycle, g_array_index(cycle, struct hop, (start + i) % cycle->len));
}

/* Each stuck rank has one hop to another, so every walk ends in a cycle. */
static void find_knots(const struct blocking *blocking, struct groups *knots)
{
    int count = (int)blocking->job->ranks->len;
    struct hop *hops = g_new0(struct hop, count);
    int *walks = g_new0(int, count);
    for (int start = 0; start < count; start++) {
        int rank = start;
        for (; blocking->ranks[rank].is_stuck && !walks[rank];
             rank = hops[rank].next->process->rank) {
            walks[rank] = start + 1;
            hops[rank] = hop_from(blocking, job_rank(blocking->job, rank));
        }
        if (walks[rank] == start + 1)
            add_cycle(knots, hops, rank);
    }
    g_free(hops);
    g_free(walks);
}

static bool is_like(const struct hop *a, const struct hop *b)
{
    return a->thread->call_site == b->thread->call_site && a->thread->call == b->thread->call;
}

static void tell_hop(struct finding *finding, const struct job *job, const struct hop *hop,
                     GHashTable *shown)
{
    const struct site *site = hop->thread->call_site;
    const struct operation *operation = hop->need->operation;
    finding_mention(finding,
                    g_hash_table_add(shown, (gpointer)site_alone(site)) ? site->place
                                                                        : (struct place){0},
                    "%s %s %s at %s for %s.", wording_raised(wording_one(hop->standing)),
                    hop->thread->doing == DOING_MPI_POLLS ? "polls with" : "waits in",
                    hop->thread->call, site_label(site), need_in_words(job, hop->need));
    if (operation && operation->posted_by != operation->awaited_by &&
        g_hash_table_add(shown, (gpointer)site_alone(operation->site)))
        finding_mention(finding, operation->site->place, "That was posted by %s at %s.",
                        operation->name, site_label(operation->site));
}

/* Of a long stretch of like hops, only the first is spelled out. */
static void tell_hops(struct finding *finding, const struct job *job, const GArray *cycle)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    const struct hop *hops = &g_array_index(cycle, struct hop, 0);
    g_hash_table_add(shown, (gpointer)site_alone(hops->thread->call_site));
    for (guint i = 0, told = 0; i < cycle->len; told++) {
        g_autoptr(GPtrArray) rest = g_ptr_array_new();
        guint end = i + 1;
        for (; end < cycle->len && (told == HOPS_TOLD || is_like(&hops[i], &hops[end])); end++)
            g_ptr_array_add(rest, (gpointer)hops[end].standing);
        tell_hop(finding, job, &hops[i], shown);
        if (rest->len > 1)
            finding_mention(finding, (struct place){0},
                            told == HOPS_TOLD ? "The cycle goes on through %s."
                                              : "So it is with %s, each waiting for the next.",
                            wording_who(rest));
        i = rest->len > 1 ? end : i + 1;
    }
}

static const char *fix_for(const GArray *cycle)
{
    unsigned kinds = 0;
    bool finalizes = false;
    EACH (const struct hop, hop, cycle) {
        const struct operation *operation = hop->need->operation;
        kinds |= 1U << (!operation || operation->kind == POST_PROBE ? POST_RECV : operation->kind);
        finalizes |= !operation && hop->need->needs_all;
    }
    if (finalizes)
        return "One rank has finished while another still expects something of it. Check the "
               "peers, tags and loop counts on both sides.";
    if (kinds == 1U << POST_SEND)
        return "All send before they receive, which works only while the library buffers the "
               "messages. Use MPI_Sendrecv, or post an MPI_Irecv before sending.";
    if (kinds == 1U << POST_RECV)
        return "All wait to receive before they send. Send first with MPI_Isend, or use "
               "MPI_Sendrecv.";
    if (kinds == 1U << POST_COLLECTIVE)
        return "Let all ranks make their collective calls in one order, also across communicators.";
    if (kinds & 1U << POST_COLLECTIVE)
        return "One rank is in a collective call that another reaches only after a message. Finish "
               "the messages before the collective on all ranks, or after it on all.";
    return "Let the ranks send and receive in the same order and with the same tags, or post all "
           "with MPI_Isend and MPI_Irecv before waiting.";
}

static char *message_for(const struct blocking *blocking, const struct knot *knot)
{
    GString *text = g_string_new("Ranks wait for each other in a cycle: ");
    int64_t least_ns = INT64_MAX;
    const char *doubt = "";
    for (guint i = 0; i < knot->cycle->len; i++) {
        const struct hop *hop = &g_array_index(knot->cycle, struct hop, i);
        least_ns = MIN(least_ns, thread_ns(hop->standing, hop->thread));
        if (i <= HOPS_NAMED)
            g_string_append(text, i < HOPS_NAMED ? interned("%d -> ", hop->standing->process->rank)
                                                 : "... -> ");
        if (hop->thread->doing == DOING_MPI_POLLS)
            doubt = " Only a loop of polls that gives up could still end it.";
        else if (blocking_of(blocking, hop->standing)->has_idle_threads)
            doubt = " Only a thread that has been quiet since could still end it.";
        else if (!hop->standing->is_exact && !*doubt)
            doubt = " Not all their calls are in the trace, so this is likely but not proved.";
    }
    if (knot->cycle->len == 1)
        g_string_assign(text, "A rank waits for itself: ");
    g_string_append_printf(text, "%d. That has lasted %s.%s",
                           g_array_index(knot->cycle, struct hop, 0).standing->process->rank,
                           wording_span(least_ns), doubt);
    if (knot->cycles > 1)
        g_string_append_printf(
            text, " %s on the same lines.",
            words_of(knot->cycles - 1, "more cycle lies", "more cycles lie").text);
    return g_string_free(text, FALSE);
}

static json_t *cycle_json(const GArray *cycle)
{
    json_t *hops = json_array();
    EACH (const struct hop, hop, cycle) {
        const struct operation *operation = hop->need->operation;
        bool has_tag = operation && operation->tag != TAG_ANY;
        json_t *object =
            json_pack("{si si so so so so}", "rank", hop->standing->process->rank, "waits_for",
                      hop->next->process->rank, "call", cell_text(hop->thread->call), "comm",
                      cell_if(operation, operation ? operation->comm : 0), "tag",
                      cell_if(has_tag, has_tag ? operation->tag : 0), "posted",
                      operation ? place_json(&operation->site->place) : json_null());
        json_array_append_new(hops, with_place(object, &hop->thread->call_site->place));
    }
    return hops;
}

/* A rank on a cycle may wait for several others, which then are in the deadlock as much as it is.
 */
static void add_awaited(const struct blocking *blocking, GPtrArray *standings, GHashTable *known)
{
    for (guint i = 0; i < standings->len; i++)
        EACH (const struct block, block, blocking_of(blocking, standings->pdata[i])->blocks)
            EACH (const struct need, need, block->needs)
                if (need_is_hopeless(blocking, need))
                    EACH_POINTER (struct standing, other, need->others)
                        if (blocking_is_stuck(blocking, other) && g_hash_table_add(known, other))
                            g_ptr_array_add(standings, other);
}

GPtrArray *deadlocks_tell(const struct blocking *blocking, struct analysis_results *results)
{
    struct groups knots = groups_new(sizeof(struct knot));
    GPtrArray *all = NULL;
    find_knots(blocking, &knots);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    EACH_POINTER (const struct knot, knot, knots.all)
        EACH_POINTER (struct standing, standing, knot->standings)
            g_hash_table_add(known, standing);
    EACH_POINTER (struct knot, knot, knots.all) {
        add_awaited(blocking, knot->standings, known);
        struct finding finding =
            fault_new(blocking->job, FINDING_MPI_DEADLOCK, knot->standings,
                      g_array_index(knot->cycle, struct hop, 0).thread->call_site);
        finding.message = message_for(blocking, knot);
        finding.fix = g_strdup(fix_for(knot->cycle));
        finding.evidence =
            json_pack("{so si}", "cycle", cycle_json(knot->cycle), "cycles", knot->cycles);
        tell_hops(&finding, blocking->job, knot->cycle);
        analysis_add_fault(results, finding);
        EACH_POINTER (const struct standing, standing, knot->standings)
            standings_add(&all, standing);
        g_array_unref(knot->cycle);
        g_ptr_array_unref(knot->standings);
    }
    groups_clear(&knots);
    return all;
}
