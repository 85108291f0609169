#include "tools/engine/ranking.h"

#include <math.h>

#include "tools/analyses/common/path_table.h"
#include "tools/base/arrays.h"
#include "tools/base/units.h"
#include "tools/engine/episodes.h"
#include "tools/graph/replay.h"
#include "tools/trace/filter.h"

#define SAVING_MIN_NS 200000 /* less is scheduling noise, however short the run */
#define REPLAYS_MIN 24
#define REPLAYED_NODES_MAX 1e8    /* beyond those */
#define GUESS_DOUBT 2             /* a saving is at most so many times its guess */
#define OVERHEAD_WORTH_SAYING 0.1 /* of steady state */
#define MPI_WORTH_SAYING 0.2      /* likewise */
#define BULK_SHARE 0.5            /* of the critical path */
#define BULK_SAVED_SHARE 0.2      /* likewise */
#define RIVALS_MAX 6              /* findings that are tried in pairs */
#define RIVALRY_SHARE 0.25        /* of the smaller saving, that the other must take away */

static int by_saving(gconstpointer a, gconstpointer b)
{
    const struct finding *left = &((const struct candidate *)a)->finding;
    const struct finding *right = &((const struct candidate *)b)->finding;
    int order = COMPARE(right->saving_ns, left->saving_ns);
    return order ? order : strcmp(left->message, right->message);
}

static int64_t saving_of(const struct replay *replay, double base)
{
    return llround(fmax(0, base - replay->end));
}

static void set_saving(const struct analysis_results *results, struct finding *finding,
                       int64_t saving_ns)
{
    if (filter_hides_events(results->context->selection->filter)) /* a remedy may reach beyond it */
        saving_ns =
            MIN(saving_ns, MIN(GUESS_DOUBT * finding->saving_ns,
                               finding->is_one_off ? INT64_MAX : results->document->steady_ns));
    finding->saving_ns = finding->attainable_share > 0
                             ? llround(finding->attainable_share * (double)saving_ns)
                             : saving_ns;
}

/* The largest guesses come first. A replay takes a pass over the graph, so their number is limited.
 */
static void weigh(struct analysis_results *results, double base)
{
    const struct graph *graph = results->links->graph;
    const double most = MAX(REPLAYS_MIN, REPLAYED_NODES_MAX / graph->real);
    bool is_costly = most <= REPLAYS_MIN && !results->context->shows_all;
    g_autoptr(GArray) replays = ARRAY_OF(struct replay);
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    int64_t unweighed = 0;
    g_array_sort(results->candidates, by_saving);
    EACH (struct candidate, candidate, results->candidates) {
        struct finding *finding = &candidate->finding;
        struct finding generous = {.saving_ns = GUESS_DOUBT * finding->saving_ns,
                                   .is_one_off = finding->is_one_off};
        if (finding->saving_ns == SAVING_UNKNOWN ||
            (is_costly && !finding_is_large(&generous, results->document)))
            continue;
        if (replays->len < most) {
            g_array_append_val(replays, ((struct replay){{&candidate->remedy}, 0}));
            g_ptr_array_add(findings, finding);
        } else {
            unweighed += finding_is_large(finding, results->document);
            finding->saving_ns = 0;
        }
    }
    replay_all(graph, (struct replay *)(void *)replays->data, replays->len);
    for (guint i = 0; i < replays->len; i++)
        set_saving(results, findings->pdata[i],
                   saving_of(&g_array_index(replays, struct replay, i), base));
    results->document->unweighed = unweighed;
    if (unweighed)
        warnings_add(results->document->warnings, WARNING_FINDINGS_LEFT_OUT,
                     "%s left out, because the trace is too large to replay them all; record a "
                     "shorter window",
                     words_of(unweighed, "possible finding is", "possible findings are").text);
}

/* Returns how many --all would show besides. */
static int64_t sift(struct analysis_results *results)
{
    int64_t hidden = 0;
    for (guint i = results->candidates->len; i-- > 0;) {
        struct candidate *candidate = &g_array_index(results->candidates, struct candidate, i);
        struct finding *finding = &candidate->finding;
        bool is_real = finding->is_measured || finding->saving_ns >= SAVING_MIN_NS;
        if (!is_real || !(results->context->shows_all ||
                          (finding_is_large(finding, results->document) && !finding->is_minor))) {
            hidden += is_real;
            finding_clear(finding);
            remedy_clear(&candidate->remedy);
            g_array_remove_index_fast(results->candidates, i);
        } else if (finding->is_suspicion) {
            json_object_set_new(finding->evidence, "possible_saving_ns",
                                json_integer(finding->saving_ns));
            finding->saving_ns = SAVING_UNKNOWN;
        }
    }
    g_array_sort(results->candidates, by_saving);
    return hidden;
}

static void add_rival(struct finding *finding, guint number, int64_t together_ns)
{
    if (!finding->rivals)
        finding->rivals = ARRAY_OF(struct rival);
    g_array_append_val(finding->rivals, ((struct rival){number, together_ns}));
}

static void find_rivals(struct analysis_results *results, double base)
{
    struct candidate *all = (struct candidate *)(void *)results->candidates->data;
    guint faults = results->document->findings->len;
    struct replay pairs[RIVALS_MAX * RIVALS_MAX / 2];
    guint count = 0;
    guint tried = MIN(results->candidates->len, RIVALS_MAX);
    while (tried && all[tried - 1].finding.saving_ns < SAVING_MIN_NS)
        tried--;
    for (guint i = 1; i < tried; i++)
        for (guint j = 0; j < i; j++)
            pairs[count++] = (struct replay){{&all[j].remedy, &all[i].remedy}, 0};
    replay_all(results->links->graph, pairs, count);
    for (guint i = 1; i < tried; i++) {
        int64_t smaller = all[i].finding.saving_ns;
        for (guint j = 0; j < i; j++) {
            int64_t together = saving_of(&pairs[i * (i - 1) / 2 + j], base);
            together = MAX(together, all[j].finding.saving_ns);
            if (filter_hides_events(results->context->selection->filter))
                together =
                    MIN(together, MAX(all[j].finding.saving_ns, results->document->steady_ns));
            if ((double)(together - all[j].finding.saving_ns) <
                (1 - RIVALRY_SHARE) * (double)smaller) {
                add_rival(&all[j].finding, faults + i + 1, together);
                add_rival(&all[i].finding, faults + j + 1, together);
            }
        }
    }
}

/* True if one place holds most of the path, and all findings together would hardly shorten that. */
static bool findings_miss_the_bulk(const struct document *document, const struct bound *bound)
{
    double saved_ns = 0;
    EACH (const struct finding, finding, document->findings) {
        if (finding->saving_ns == SAVING_UNKNOWN)
            return false;
        saved_ns += finding->is_one_off ? 0 : (double)finding->saving_ns;
    }
    return bound->ns > BULK_SHARE * bound->path_ns && saved_ns < BULK_SAVED_SHARE * bound->path_ns;
}

static void close_document(const struct analysis_results *results, const struct bound *bound,
                           int64_t hidden)
{
    struct document *document = results->document;
    bool is_quiet = true;
    EACH (const struct finding, finding, document->findings)
        is_quiet &= finding->severity != SEVERITY_FAULT &&
                    (finding->is_minor || !finding_is_large(finding, document));
    bool is_held_by_mpi = is_quiet && results->mpi_share > MPI_WORTH_SAYING;
    bool is_healthy = is_quiet && bound->words && !results->has_doubts && !is_held_by_mpi;
    if (analysis_has_verdict(results->context))
        json_object_set_new(document->fields, "healthy", json_boolean(is_healthy));
    if (is_healthy && analysis_has_verdict(results->context))
        document_say(
            document->closing,
            "%s is healthy: no known fix would save %g%% of steady state. It is bound by %s.",
            filter_hides_events(results->context->selection->filter) ? "This part of the run"
                                                                     : "This run",
            100 * LARGE_SHARE, bound->words);
    else if (!is_quiet && analysis_has_verdict(results->context) &&
             findings_miss_the_bulk(document, bound))
        document_say(document->closing, "Most of the time has no finding. The run is bound by %s.",
                     bound->words);
    else if (document->findings->len == 0 && document->steady_ns > 0)
        document_say(document->closing, "No finding would save %g%% of steady state or more.%s",
                     100 * LARGE_SHARE,
                     analysis_has_verdict(results->context)
                         ? ""
                         : " `warptrace report` covers the other subjects.");
    else if (document->findings->len == 0)
        document_say(document->closing, "No findings.");
    if (is_held_by_mpi && analysis_has_verdict(results->context))
        document_say(document->closing,
                     "But MPI takes %s of steady state, with no compute beside it; `warptrace mpi` "
                     "shows more.",
                     words_share(results->mpi_share, 1).text);
    if (hidden)
        document_say(document->closing, "--all shows %s.",
                     words_of(hidden, "smaller finding", "smaller findings").text);
}

/* From here on savings are set against steady state without it. */
static void take_out_overhead(struct document *document, double overhead_ns, double path_ns)
{
    double steady_ns = (double)document->steady_ns;
    overhead_ns = path_ns > 0 ? fmax(0, fmin(overhead_ns, steady_ns - path_ns)) : 0;
    document->steady_ns -= llround(overhead_ns);
    json_object_set_new(document->fields, "overhead_ns", json_integer(llround(overhead_ns)));
    if (overhead_ns > OVERHEAD_WORTH_SAYING * steady_ns)
        document_say(document->opening,
                     "Recording took %s of steady state, so savings are shares of the other %s",
                     words_ns(overhead_ns).text, words_ns((double)document->steady_ns).text);
}

static void find_examples(struct analysis_results *results)
{
    const guint count = results->candidates->len;
    struct remedy **remedies = g_new(struct remedy *, count);
    struct episode **examples = g_new(struct episode *, count);
    for (guint i = 0; i < count; i++) {
        struct candidate *candidate = &g_array_index(results->candidates, struct candidate, i);
        remedies[i] = &candidate->remedy;
        examples[i] = &candidate->finding.example;
    }
    episodes_of_remedies(results->links->graph, remedies, examples, count);
    g_free(remedies);
    g_free(examples);
}

void ranking_conclude(struct analysis_results *results)
{
    struct links *links = results->links;
    struct bound bound = {0};
    double base = 0;
    if (links) {
        const double recorded = links->graph->latest;
        if (results->context->has_episodes) {
            find_examples(results);
            results->document->path = episodes_of_path(links->graph);
        }
        uint32_t last = replay_discount(links->graph, &links->overhead);
        base = TIME(links->graph, last);
        bound = path_table_add(results, last);
        take_out_overhead(results->document, recorded - base, bound.path_ns);
        weigh(results, base);
    }
    int64_t hidden = sift(results);
    if (links)
        find_rivals(results, base);
    EACH (struct candidate, candidate, results->candidates) {
        g_array_append_val(results->document->findings, candidate->finding);
        remedy_clear(&candidate->remedy);
    }
    close_document(results, &bound, hidden);
    g_free(bound.words);
}
