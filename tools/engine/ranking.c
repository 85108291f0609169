/* Decides what each finding would save, which findings are worth showing, and which compete. */
#include <math.h>

#include "tools/engine/internal.h"
#include "tools/engine/intervals.h"
#include "tools/graph/discount.h"
#include "tools/graph/replay.h"
#include "tools/results/framework_fixes.h"

#define SAVING_MIN_NS 200000 /* Less is scheduling noise, however short the run. */
#define REPLAYS_MIN 24
#define REPLAYED_NODES_MAX 1e8    /* over all replays, once REPLAYS_MIN are done */
#define GUESS_FACTOR 2            /* A saving is at most so many times its first guess. */
#define OVERHEAD_WORTH_SAYING 0.1 /* of steady state */
#define MAJOR_SHARE 0.1
#define PAIRED_MAX 6         /* findings that are replayed in pairs */
#define COMPETING_SHARE 0.25 /* of the smaller saving, that the other fix must take away */

static int by_saving(gconstpointer a, gconstpointer b)
{
    const struct finding *left = &((const struct candidate *)a)->finding;
    const struct finding *right = &((const struct candidate *)b)->finding;
    int order = COMPARE(right->saving_ns, left->saving_ns);
    return order ? order : strcmp(left->message, right->message);
}

static bool is_major(const struct finding *finding, const struct document *document)
{
    return finding->saving_ns != SAVING_UNKNOWN &&
           (finding->is_one_off
                ? (double)finding->saving_ns >= MAJOR_SHARE * (double)document->wall_ns
                : (double)finding->saving_ns >= MAJOR_SHARE * (double)document->steady_ns);
}

/* By saving, but a one-off saving that is a small part of the run yields to a large part of steady
 * state. In a longer run it would be the smaller one. */
static int by_rank(gconstpointer a, gconstpointer b, gpointer document)
{
    const int order = COMPARE(is_major(&((const struct candidate *)b)->finding, document),
                              is_major(&((const struct candidate *)a)->finding, document));
    return order ? order : by_saving(a, b);
}

static int64_t saving_of(const struct replay *replay, double base)
{
    return llround(fmax(0, base - replay->end));
}

/* Replaces the guessed savings by replayed ones, the largest guess first. A replay takes a pass
 * over the graph, so the number of replays is limited. */
static void replay_candidates(struct analysis_results *results, double base)
{
    const struct graph *graph = results->links->graph;
    const double most = MAX(REPLAYS_MIN, REPLAYED_NODES_MAX / graph->real);
    bool is_costly = most <= REPLAYS_MIN && !results->context->shows_all;
    g_autoptr(GArray) replays = ARRAY_OF(struct replay);
    g_autoptr(GPtrArray) replayed = g_ptr_array_new();
    int64_t unreplayed = 0;
    g_array_sort(results->candidates, by_saving);
    EACH (struct candidate, candidate, results->candidates) {
        struct finding *finding = &candidate->finding;
        struct finding best_case = {.saving_ns = GUESS_FACTOR * finding->saving_ns,
                                    .is_one_off = finding->is_one_off};
        if (finding->saving_ns == SAVING_UNKNOWN)
            continue;
        if (is_costly && !finding_is_large(&best_case, results->document)) {
            savings_set(results, finding, (double)finding->saving_ns);
        } else if (replays->len < most) {
            g_array_append_val(replays, ((struct replay){{&candidate->remedy}, 0}));
            g_ptr_array_add(replayed, candidate);
        } else {
            unreplayed += finding_is_large(finding, results->document);
            finding->saving_ns = 0;
        }
    }
    replay_all(results->links, (struct replay *)(void *)replays->data, replays->len);
    for (guint i = 0; i < replays->len; i++) {
        struct candidate *candidate = replayed->pdata[i];
        candidate->gain_ns = saving_of(&g_array_index(replays, struct replay, i), base);
        savings_set(results, &candidate->finding, (double)candidate->gain_ns);
    }
    results->document->unreplayed = unreplayed;
    if (unreplayed)
        warnings_add(results->document->warnings, WARNING_FINDINGS_LEFT_OUT,
                     "%s left out, because the trace is too large to replay them all; record a "
                     "shorter window",
                     words_of(unreplayed, "possible finding is", "possible findings are").text);
}

static bool has_shown_rank(const struct finding *finding, const struct filter *filter)
{
    bool is_shown = !filter || !filter->options.ranks;
    EACH (const int, rank, finding->ranks)
        is_shown = is_shown || filter_has_rank(filter, *rank);
    return is_shown;
}

/* Drops the findings that are too small to show. Returns how many of them --all would show. */
static int64_t drop_small(struct analysis_results *results)
{
    int64_t hidden = 0;
    for (guint i = results->candidates->len; i-- > 0;) {
        struct candidate *candidate = &g_array_index(results->candidates, struct candidate, i);
        struct finding *finding = &candidate->finding;
        bool is_real = finding->is_measured || finding->saving_ns >= SAVING_MIN_NS;
        if (!is_real || !(results->context->shows_all ||
                          (finding_is_large(finding, results->document) && !finding->is_minor))) {
            hidden += is_real && has_shown_rank(finding, results->context->selection->filter);
            results->hides_large |=
                is_real &&
                (double)finding->saving_ns >= LARGE_SHARE * (double)results->document->steady_ns;
            finding_clear(finding);
            remedy_clear(&candidate->remedy);
            g_array_remove_index_fast(results->candidates, i);
        } else if (finding->is_suspicion) {
            OBJECT_ADD(finding->evidence, "possible_saving_ns", finding->saving_ns);
            finding->saving_ns = SAVING_UNKNOWN;
        }
    }
    g_array_sort_with_data(results->candidates, by_rank, results->document);
    return hidden;
}

/* Scales what two remedies gain together as their own gains were scaled to savings. */
static int64_t joint_saving(const struct candidate *larger, const struct candidate *smaller,
                            int64_t gain_ns)
{
    const double added = (double)(gain_ns - larger->gain_ns) / (double)MAX(smaller->gain_ns, 1);
    return larger->finding.saving_ns +
           llround(CLAMP(added, 0, 1) * (double)smaller->finding.saving_ns);
}

static void find_competitors(struct analysis_results *results, double base)
{
    struct candidate *all = (struct candidate *)(void *)results->candidates->data;
    guint faults = results->document->findings->len;
    struct replay pairs[PAIRED_MAX * PAIRED_MAX / 2];
    guint count = 0;
    guint tried = MIN(results->candidates->len, PAIRED_MAX);
    while (tried && all[tried - 1].finding.saving_ns < SAVING_MIN_NS)
        tried--;
    for (guint i = 1; i < tried; i++)
        for (guint j = 0; j < i; j++)
            pairs[count++] = (struct replay){{&all[j].remedy, &all[i].remedy}, 0};
    replay_all(results->links, pairs, count);
    for (guint i = 1; i < tried; i++) {
        for (guint j = 0; j < i; j++) {
            const bool is_in_order = all[j].finding.saving_ns >= all[i].finding.saving_ns;
            const struct candidate *larger = &all[is_in_order ? j : i];
            const struct candidate *smaller = &all[is_in_order ? i : j];
            int64_t together =
                joint_saving(larger, smaller, saving_of(&pairs[i * (i - 1) / 2 + j], base));
            if (analysis_hides_events(results->context))
                together =
                    MIN(together, MAX(larger->finding.saving_ns, results->document->steady_ns));
            if ((double)(together - larger->finding.saving_ns) <
                (1 - COMPETING_SHARE) * (double)smaller->finding.saving_ns) {
                ARRAY_ADD(all[j].finding.competitors,
                          ((struct competitor){faults + i + 1, together}));
                ARRAY_ADD(all[i].finding.competitors,
                          ((struct competitor){faults + j + 1, together}));
            }
        }
    }
}

/* Takes the recording's overhead out of steady state. Savings are shares of what is left. */
static void take_out_overhead(struct analysis_results *results, double overhead_ns,
                              const GArray *places)
{
    struct document *document = results->document;
    double steady_ns = (double)document->steady_ns;
    double path_ns = 0;
    EACH (const struct path_place, place, places)
        path_ns += place->ns;
    overhead_ns = path_ns > 0 ? fmax(0, fmin(overhead_ns, steady_ns - path_ns)) : 0;
    results->overhead_share = overhead_ns / fmax(steady_ns - overhead_ns, 1);
    document->steady_ns -= llround(overhead_ns);
    OBJECT_ADD(document->fields, "overhead_ns", llround(overhead_ns), "calibrated",
               results->is_calibrated);
    if (overhead_ns > OVERHEAD_WORTH_SAYING * steady_ns)
        document_say(document->opening,
                     "Recording took %s%s of steady state, so savings are shares of the other %s",
                     results->is_calibrated ? "" : "an estimated ", words_ns(overhead_ns).text,
                     words_ns((double)document->steady_ns).text);
}

static void say_steps(const struct analysis_results *results)
{
    struct document *document = results->document;
    const int64_t step_ns = document->steady_ns / MAX(document->steps, 1);
    OBJECT_ADD(document->fields, "steps", cell_if(document->steps, document->steps), "step_ns",
               cell_if(document->steps, step_ns));
    if (document->steps)
        document_say(document->opening, "Steps: %s of %s each, in the loop around %s%s",
                     words_count(document->steps).text, words_ns((double)step_ns).text,
                     site_label(results->step_marker),
                     document->warm_up_steps ? interned(", after %s of warm-up",
                                                        words_count(document->warm_up_steps).text)
                                             : "");
}

static void find_examples(struct analysis_results *results)
{
    const guint count = results->candidates->len;
    g_autofree struct remedy **remedies = g_new(struct remedy *, count);
    g_autofree struct interval **examples = g_new(struct interval *, count);
    for (guint i = 0; i < count; i++) {
        struct candidate *candidate = &g_array_index(results->candidates, struct candidate, i);
        remedies[i] = &candidate->remedy;
        examples[i] = &candidate->finding.example;
    }
    intervals_of_remedies(results->links->graph, remedies, examples, count);
}

void ranking_conclude(struct analysis_results *results)
{
    struct links *links = results->links;
    g_autoptr(GArray) places = NULL;
    double base = 0;
    if (links) {
        const double recorded = links->graph->latest;
        if (results->context->has_intervals) {
            find_examples(results);
            results->document->path = intervals_of_path(links->graph);
        }
        uint32_t last = discount_overhead(links);
        base = TIME(links->graph, last);
        places = path_table_add(results, last);
        take_out_overhead(results, recorded - base, places);
        replay_candidates(results, base);
    }
    say_steps(results);
    int64_t hidden = drop_small(results);
    if (links)
        find_competitors(results, base);
    EACH (struct candidate, candidate, results->candidates) {
        call_paths_list(&candidate->finding);
        framework_fix_apply(&candidate->finding);
        g_array_append_val(results->document->findings, candidate->finding);
        remedy_clear(&candidate->remedy);
    }
    verdict_add(results, places);
    if (results->proportion)
        document_say(results->document->closing, "%s", results->proportion);
    if (hidden)
        document_say(results->document->closing, "--all shows %s.",
                     results->hides_large
                         ? words_of(hidden, "further finding", "further findings").text
                         : words_of(hidden, "smaller finding", "smaller findings").text);
}
