#include "tools/compare/budgets.h"

#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/texts.h"
#include "tools/base/units.h"
#include "tools/trace/filter.h"

#define KERNEL_SHARE_MIN 0.02 /* of all kernel time, that a forbidden memory finding wastes */
#define STARTUP_SLACK_NS 1e9
#define ROUNDING 1e-9

struct measure {
    const char *unmet; /* why it could not be taken, or NULL */
    double value;
    const char *words, *detail;
    bool fails; /* whatever its value */
};

/* Slow host code can push a kernel's waste under what `report` shows, so that is also set against
 * the kernels' time alone. */
static bool counts(const struct examination *examination, const struct finding *finding)
{
    const json_t *wasted = json_object_get(finding->evidence, "kernel_saving_ns");
    return examination->counts_all || side_shows(examination->side, finding) ||
           (!finding->is_minor && json_number_value(wasted) >
                                      KERNEL_SHARE_MIN * examination->side->facts.kernel_ns.total);
}

static struct measure of_findings(const struct examination *examination,
                                  const struct budget *budget)
{
    const struct side *side = examination->side;
    const struct finding *first = NULL;
    int64_t count = 0;
    int64_t small = 0;
    EACH (const struct finding, finding, side->report.findings) {
        if (finding->id != budget->id)
            continue;
        bool is_counted = counts(examination, finding);
        first = first || !is_counted ? first : finding;
        count += is_counted;
        small += !is_counted;
    }
    if (first)
        return (struct measure){NULL, (double)count,
                                .words = interned("%s, at %s",
                                                  words_of(count, "finding", "findings").text,
                                                  site_label(&first->site))};
    const struct run *run = selection_whole(&side->selection)->timeline;
    if (budget->is_incidental && run && !side->facts.ranks &&
        (run_leader(run)->world_size < 2 || run_leader(run)->is_ranked_without_mpi))
        return (struct measure){NULL, 0, .words = "none", .detail = "this is no MPI job"};
    const char *unmet = side_blind_to(side, budget->id);
    if (!unmet && side->report.unweighed)
        unmet = "the trace is too large for all findings to be weighed";
    return (struct measure){
        unmet, 0, .words = "none",
        .detail = small ? interned("%s too small to count without --all", words_count(small).text)
                        : NULL};
}

static struct measure of_idle_time(const struct side *side, const struct budget *budget)
{
    const struct facts *facts = &side->facts;
    const char *unmet = side_unmet(side, NEEDS_KERNELS);
    if (unmet || facts->gpu_ns <= 0)
        return (struct measure){.unmet = unmet ? unmet : "nothing of steady state is left"};
    double ns = (double)facts->idle_ns / (double)facts->gpus;
    double share = (double)facts->idle_ns / (double)facts->gpu_ns;
    const char *per_gpu = facts->gpus > 1 ? " for each GPU" : "";
    if (budget->kind == BUDGET_IDLE_NS)
        return (struct measure){NULL, ns, .words = interned("%s%s", words_ns(ns).text, per_gpu)};
    return (struct measure){NULL, share, .words = interned("%.3g%%", 100 * share),
                            .detail = interned("%s of steady state%s", words_ns(ns).text, per_gpu)};
}

static const char *baseline_unmet(const struct side *side, const struct side *baseline)
{
    const char *flaw = side_flaw(baseline);
    const char *unmet = side_unmet(baseline, NEEDS_TIMELINE);
    if (flaw || unmet)
        return interned("the baseline will not do: %s", flaw ? flaw : unmet);
    unmet =
        side_unmet(side, NEEDS_TIMELINE | (baseline->facts.kernel_ns.count ? NEEDS_KERNELS : 0) |
                             (baseline->facts.ranks ? NEEDS_MPI : 0));
    if (!unmet && !(side_steady_ns(side) && side_steady_ns(baseline)))
        return interned("the %s has no steady state, which takes kernels or MPI calls",
                        side_steady_ns(side) ? "baseline" : "run");
    return unmet;
}

/* Work that moves out of steady state must not vanish from the bill. Start-up varies much, though.
 */
static struct measure of_slowdown(const struct side *side, const struct side *baseline,
                                  const struct budget *budget)
{
    const char *unmet = baseline_unmet(side, baseline);
    if (unmet)
        return (struct measure){.unmet = unmet};
    double before = (double)side_steady_ns(baseline);
    double after = (double)side_steady_ns(side);
    double wall = (double)baseline->report.wall_ns;
    double wall_most = wall + budget->limit * before + fmax(STARTUP_SLACK_NS, wall - before);
    struct measure measure = {NULL, after / before - 1,
                              .words = interned("%+.1f%%", 100 * (after / before - 1))};
    measure.fails = !filter_hides_events(side->selection.filter) &&
                    (double)side->report.wall_ns > wall_most && measure.value <= budget->limit;
    measure.detail =
        measure.fails ? interned("but the whole run takes %s against %s",
                                 words_ns((double)side->report.wall_ns).text, words_ns(wall).text)
                      : interned("%s against %s, with a noise of %s", words_ns(after).text,
                                 words_ns(before).text,
                                 words_share(side_steady_noise(baseline, side), before).text);
    return measure;
}

/* Of the worst kernel, so that a large good one cannot hide it. */
static struct measure of_accesses(const struct side *side, int space)
{
    struct measure measure = {.unmet = side_unmet(side, NEEDS_MEMORY_PASS)};
    EACH_POINTER (const struct item, kernel, side->facts.kernels.all) {
        if (side_has_kernel(side, kernel) && kernel->ideal[space] > 0 &&
            (!measure.words || kernel->sectors[space] / kernel->ideal[space] > measure.value)) {
            measure.value = kernel->sectors[space] / kernel->ideal[space];
            measure.words = interned("%.4gx", measure.value);
            measure.detail = interned("in the kernel %s", kernel->short_name);
        }
    }
    if (!measure.unmet && !measure.words)
        measure.unmet =
            space == SPACE_SHARED ? "no kernel used shared memory" : "no kernel used global memory";
    return measure;
}

static struct measure of_count(const struct side *side, enum budget_kind kind)
{
    const struct facts *facts = &side->facts;
    const int64_t kernels = facts->kernel_ns.count;
    const struct filter *filter = side->selection.filter;
    const char *unmet = side_unmet(
        side, NEEDS_KERNELS | (kind == BUDGET_BYTES ? NEEDS_MIGRATIONS : 0) | NEEDS_GRAPH_NODES);
    if (kind == BUDGET_KERNELS_MIN)
        return (struct measure){unmet, (double)kernels,
                                .words = interned("%s", words_count(kernels).text)};
    if (kind == BUDGET_LAUNCHES)
        return (struct measure){
            unmet, (double)facts->launches, interned("%s", words_count(facts->launches).text),
            .detail = kernels > facts->launches
                          ? interned("graphs make that %s kernels", words_count(kernels).text)
                          : NULL};
    if (filter && filter->wish.kernels)
        unmet = "--kernel hides all copies";
    else if (unmet && filter_hides_events(filter) && facts->copy_ns.count)
        unmet = side_unmet(side, NEEDS_MIGRATIONS | NEEDS_GRAPH_NODES);
    return (struct measure){
        unmet, (double)facts->link_bytes, interned("%s B", words_count(facts->link_bytes).text),
        .detail = facts->migrated_bytes ? interned("%s of them in managed memory",
                                                   words_bytes((double)facts->migrated_bytes).text)
                                        : NULL};
}

static struct measure measure_of(const struct examination *examination, const struct budget *budget)
{
    const struct side *side = examination->side;
    if (!side)
        return (struct measure){.unmet = "the filter matches nothing"};
    int size = run_leader(selection_main_run(&side->selection))->world_size;
    switch (budget->kind) {
    case BUDGET_FORBID:
        return of_findings(examination, budget);
    case BUDGET_IDLE_SHARE:
    case BUDGET_IDLE_NS:
        return of_idle_time(side, budget);
    case BUDGET_SLOWDOWN:
        return of_slowdown(side, examination->baseline, budget);
    case BUDGET_SECTORS:
    case BUDGET_WAVEFRONTS:
        return of_accesses(side, budget->kind == BUDGET_SECTORS ? SPACE_GLOBAL : SPACE_SHARED);
    case BUDGET_RANKS_MIN:
        return (struct measure){NULL, size, .words = interned("%d", size)};
    default:
        return of_count(side, budget->kind);
    }
}

static const char *limit_words(const struct budget *budget)
{
    switch (budget->kind) {
    case BUDGET_FORBID:
        return finding_name(budget->id);
    case BUDGET_IDLE_SHARE:
    case BUDGET_SLOWDOWN:
        return interned("%.6g%%", 100 * budget->limit);
    case BUDGET_IDLE_NS:
        return interned("%s", words_ns(budget->limit).text);
    case BUDGET_SECTORS:
    case BUDGET_WAVEFRONTS:
        return interned("%.6gx", budget->limit);
    default:
        return interned("%s%s", words_count((int64_t)budget->limit).text,
                        budget->kind == BUDGET_BYTES ? " B" : "");
    }
}

static json_t *number_cell(const struct budget *budget, double value)
{
    bool is_real = budget->kind == BUDGET_IDLE_SHARE || budget->kind == BUDGET_SLOWDOWN ||
                   budget->kind == BUDGET_SECTORS || budget->kind == BUDGET_WAVEFRONTS;
    return is_real ? json_real(value) : json_integer(llround(value));
}

static bool judge(const struct examination *examination, const struct budget *budget, json_t *rows)
{
    struct measure measure = measure_of(examination, budget);
    bool is_least = budget->kind == BUDGET_KERNELS_MIN || budget->kind == BUDGET_RANKS_MIN;
    bool is_within =
        is_least ? measure.value >= budget->limit : measure.value <= budget->limit + ROUNDING;
    const char *result = measure.unmet ? "unknown" : is_within && !measure.fails ? "pass" : "fail";
    const char *said = measure.unmet    ? interned("not measured: %s", measure.unmet)
                       : measure.detail ? interned("%s (%s)", measure.words, measure.detail)
                                        : measure.words;
    bool passes = !measure.unmet && is_within && !measure.fails;
    TABLE_ADD(rows, json_boolean(passes), cell_text(result),
              cell_text(interned("%s %s", budget->flag, limit_words(budget))), cell_text(said),
              cell_text(budget->flag), cell_text(finding_name(budget->id)),
              number_cell(budget, budget->limit),
              measure.unmet ? NULL : number_cell(budget, measure.value));
    return passes;
}

/* Failed launches, or a job that hung, leave little behind to measure. */
static const char *objection_of(const struct examination *examination)
{
    const struct side *side = examination->side;
    if (examination->objection)
        return examination->objection;
    if (side_flaw(side))
        return side_flaw(side);
    EACH (const struct finding, finding, side->report.findings)
        if (finding->severity == SEVERITY_FAULT && finding->id == FINDING_CUDA_ERROR)
            return interned("CUDA failed at %s, so work may be missing",
                            site_label(&finding->site));
    const struct filter *filter = side->selection.filter;
    return filter && filter->unmatched->len ? filter->unmatched->pdata[0] : NULL;
}

static bool is_forbidden(const struct examination *examination, const struct finding *finding)
{
    EACH (const struct budget, budget, examination->budgets)
        if (budget->kind == BUDGET_FORBID && budget->id == finding->id)
            return counts(examination, finding);
    return false;
}

static void take_findings(const struct examination *examination)
{
    struct document *document = examination->document;
    GArray *all = examination->side ? examination->side->report.findings : NULL;
    document->findings = ARRAY_OF(struct finding);
    for (guint i = 0; all && i < all->len;) {
        struct finding *finding = &g_array_index(all, struct finding, i);
        if (is_forbidden(examination, finding)) {
            g_clear_pointer(&finding->rivals, g_array_unref);
            g_array_append_val(document->findings, *finding);
            g_array_remove_index(all, i);
        } else {
            i++;
        }
    }
}

bool budgets_judge(const struct examination *examination)
{
    static const struct column columns[] = {{"passed", "", UNIT_PASSED},
                                            {.key = "result"},
                                            {"budget", "budget", UNIT_TEXT},
                                            {"detail", "measured", UNIT_TEXT},
                                            {.key = "flag"},
                                            {.key = "id"},
                                            {.key = "limit"},
                                            {.key = "measured"}};
    struct document *document = examination->document;
    json_t *rows = DOCUMENT_TABLE(document, "budgets", "Budgets", columns);
    const char *objection = objection_of(examination);
    TABLE_ADD(rows, json_boolean(!objection), cell_text(objection ? "fail" : "pass"),
              cell_text("a complete run"), cell_text(objection ? objection : "yes"), NULL, NULL,
              NULL, NULL);
    guint failed = 0;
    EACH (const struct budget, budget, examination->budgets)
        failed += !judge(examination, budget, rows);
    take_findings(examination);
    const guint count = examination->budgets->len;
    json_object_set_new(document->fields, "passed", json_boolean(!failed && !objection));
    if (failed)
        document_say(document->closing, "FAIL: %u of %s not met.", failed,
                     words_of(count, "budget", "budgets").text);
    else if (objection)
        document_say(document->closing,
                     "FAIL: the run is not complete, so no budget counts as met.");
    else
        document_say(document->closing, "PASS: %s met.", words_of(count, "budget", "budgets").text);
    return !failed && !objection;
}
