#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/texts.h"
#include "tools/cmd/quantities.h"
#include "tools/cmd/sides.h"
#include "tools/cmd/spelling.h"
#include "tools/compare/budgets.h"

enum option {
    FORBID,
    MAX_IDLE,
    MAX_SLOWDOWN,
    BASELINE,
    BASELINE_RUN,
    MAX_SECTORS,
    MAX_WAVEFRONTS,
    MAX_BYTES,
    MAX_LAUNCHES,
    MIN_KERNELS,
    MIN_RANKS,
    OPTION_COUNT
};

static const struct setting options[OPTION_COUNT + 1] = {
    [FORBID] = {"forbid", 0, NULL, "LIST", NULL,
                "no finding with these ids, as in 'bank-conflict,idle-*'; with --all, however "
                "small; may be repeated"},
    [MAX_IDLE] = {"max-idle", 0, NULL, "LIMIT", NULL,
                  "idle time of a GPU in steady state, as in 10% or 5ms"},
    [MAX_SLOWDOWN] =
        {"max-slowdown", 0, NULL, "LIMIT", NULL,
         "steady state against the baseline's, as in 5% or 1.05x; 0.5x asks for half the time"},
    [BASELINE] = {"baseline", 0, NULL, "TRACE", NULL,
                  "the trace that holds the baseline, if it is another"},
    [BASELINE_RUN] = {"baseline-run", 0, NULL, "RUN", NULL,
                      "the baseline's run, if not the latest"},
    [MAX_SECTORS] = {"max-sectors", 0, NULL, "RATIO", NULL,
                     "sectors over ideal in the worst kernel, as in 1.2; needs a memory pass"},
    [MAX_WAVEFRONTS] = {"max-wavefronts", 0, NULL, "RATIO", NULL,
                        "the same for shared memory, where 1 is no bank conflict"},
    [MAX_BYTES] = {"max-bytes", 0, NULL, "SIZE", NULL,
                   "bytes copied or migrated to and from GPUs, as in 200MB or 64MiB"},
    [MAX_LAUNCHES] = {"max-launches", 0, NULL, "COUNT", NULL,
                      "launches of kernels; that of a graph counts once"},
    [MIN_KERNELS] = {"min-kernels", 0, NULL, "COUNT", NULL,
                     "kernels that must have run, so that doing less does not pass"},
    [MIN_RANKS] = {"min-ranks", 0, NULL, "COUNT", NULL, "MPI ranks that the job must have had"},
};

static const struct limit {
    enum option option;
    enum budget_kind kind;
    unsigned units;
    double least;
    const char *wanted;
} limits[] = {
    {MAX_IDLE, BUDGET_IDLE_SHARE, QUANTITY_SHARE | QUANTITY_NS, 0,
     "a share or a time with its unit, such as 10% or 5ms"},
    {MAX_SLOWDOWN, BUDGET_SLOWDOWN, QUANTITY_SHARE | QUANTITY_FACTOR, 0,
     "a share or a factor with its unit, such as 5% or 1.05x"},
    {MAX_SECTORS, BUDGET_SECTORS, QUANTITY_PLAIN | QUANTITY_FACTOR, 1,
     "a ratio of 1 or more, such as 1.2"},
    {MAX_WAVEFRONTS, BUDGET_WAVEFRONTS, QUANTITY_PLAIN | QUANTITY_FACTOR, 1,
     "a ratio of 1 or more, such as 1.2"},
    {MAX_BYTES, BUDGET_BYTES, QUANTITY_PLAIN | QUANTITY_BYTES, 0,
     "a size such as 4096, 200MB or 64MiB"},
    {MAX_LAUNCHES, BUDGET_LAUNCHES, QUANTITY_PLAIN, 0, "a whole number"},
    {MIN_KERNELS, BUDGET_KERNELS_MIN, QUANTITY_PLAIN, 1, "a whole number from 1"},
    {MIN_RANKS, BUDGET_RANKS_MIN, QUANTITY_PLAIN, 1, "a whole number from 1"},
};

static bool add_limit(const struct limit *limit, const char *text, GArray *budgets, GError **error)
{
    struct budget budget = {limit->kind, options[limit->option].flag, 0, FINDING_NONE, false};
    enum quantity unit = quantity_of(text, limit->units, &budget.limit);
    if (!unit || budget.limit < limit->least ||
        (limit->units == QUANTITY_PLAIN && budget.limit != floor(budget.limit)))
        return fail(error, "--%s takes %s, not '%s'", budget.flag, limit->wanted, text);
    if (unit == QUANTITY_NS)
        budget.kind = BUDGET_IDLE_NS;
    if (unit == QUANTITY_FACTOR && budget.kind == BUDGET_SLOWDOWN)
        budget.limit -= 1;
    if (unit == QUANTITY_BYTES)
        budget.limit = round(budget.limit);
    g_array_append_val(budgets, budget);
    return true;
}

static bool reaches_beyond_mpi(const char *pattern)
{
    EACH_FINDING_ID (id)
        if (!(finding_kinds[id].needs & NEEDS_MPI) &&
            g_pattern_match_simple(pattern, finding_name(id)))
            return true;
    return false;
}

/* An id that several patterns match has one budget, as strict as the strictest makes it. */
static void forbid_id(enum finding_id id, bool is_incidental, GArray *budgets)
{
    EACH (struct budget, known, budgets) {
        if (known->id == id) {
            known->is_incidental &= is_incidental;
            return;
        }
    }
    struct budget budget = {BUDGET_FORBID, options[FORBID].flag, 0, id, is_incidental};
    g_array_append_val(budgets, budget);
}

static bool forbid(const char *list, GArray *budgets, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(list, -1);
    g_auto(GStrv) patterns = g_strsplit(valid, ",", -1);
    for (char **pattern = patterns; *pattern; pattern++) {
        const bool is_wider = reaches_beyond_mpi(g_strstrip(*pattern));
        bool found = false;
        EACH_FINDING_ID (id) {
            if (!g_pattern_match_simple(*pattern, finding_name(id)))
                continue;
            found = true;
            forbid_id(id, finding_kinds[id].needs & NEEDS_MPI && is_wider, budgets);
        }
        if (!found)
            return fail_with_ids(*pattern, error);
    }
    return true;
}

static bool read_budgets(const char *const *values, GArray *budgets, GError **error)
{
    if (values[FORBID] && !forbid(values[FORBID], budgets, error))
        return false;
    for (const struct limit *limit = limits; limit < limits + G_N_ELEMENTS(limits); limit++)
        if (values[limit->option] && !add_limit(limit, values[limit->option], budgets, error))
            return false;
    bool has_baseline = values[BASELINE] || values[BASELINE_RUN];
    if (values[MAX_SLOWDOWN] && !has_baseline)
        return fail(
            error,
            "--max-slowdown needs --baseline TRACE, or --baseline-run RUN of the same trace");
    if (has_baseline && !values[MAX_SLOWDOWN])
        return fail(error, "a baseline goes with --max-slowdown, as in --max-slowdown 5%%");
    return budgets->len ||
           fail(error, "check needs a budget, as in `warptrace check --forbid idle-sync "
                       "--max-idle 10%% run`; `warptrace check --help` lists them");
}

/* After a change to the program, a new memory pass alone leaves the old timeline the latest. */
static const char *staleness(const struct invocation *invocation, const struct selection *selection)
{
    const struct selection *whole = selection_whole(selection);
    const struct run *last = whole->trace->runs->pdata[whole->trace->runs->len - 1];
    if (invocation->run || last == whole->timeline || last == whole->memory)
        return NULL;
    return interned(
        "the latest run, %d, is the memory pass of another build or command; record its "
        "timeline too, or choose with --run",
        last->number);
}

static void introduce(const struct examination *examination)
{
    struct document *document = examination->document;
    const struct side *side = examination->side;
    json_object_update_new(document->fields, side_introduce(side, "", document));
    json_object_del(document->fields, "healthy");
    if (examination->baseline)
        json_object_set_new(document->fields, "baseline",
                            side_introduce(examination->baseline, "Baseline: ", document));
    reading_tell_filter(side->selection.filter, document);
    document->wall_ns = side->report.wall_ns;
    document->steady_ns = side->report.steady_ns;
    EACH (const struct warning, warning, side->report.warnings)
        if (warning->code != WARNING_MEMORY_NOT_MEASURED)
            warnings_add(document->warnings, warning->code, "%s", warning->text);
    if (examination->baseline)
        sides_warn(examination->baseline, side, document->warnings);
    EACH (const struct budget, budget, examination->budgets)
        if (budget->id == FINDING_TRANSFER_REDUNDANT && !side->facts.has_hashes)
            warnings_add(document->warnings, WARNING_FINDING_UNMEASURED,
                         "without `record --hash-transfers`, a redundant copy may go unseen");
}

/* A filter that matches nothing may be the program's fault, so it fails the check. */
static int examine(const struct invocation *invocation, const GArray *budgets,
                   const struct trace *trace, const struct trace *other, GError **error)
{
    struct side side = {0};
    struct side baseline = {0};
    struct document document;
    document_init(&document);
    struct examination examination = {budgets, .counts_all = invocation->all,
                                      .document = &document};
    g_autoptr(GError) failure = NULL;
    if (!side_read(&side, trace, invocation->run, invocation, &failure)) {
        examination.objection = failure->domain == FILTER_ERROR ? failure->message : NULL;
    } else if (!invocation->own[MAX_SLOWDOWN] ||
               side_read(&baseline, other ? other : trace, invocation->own[BASELINE_RUN],
                         invocation, &failure)) {
        examination.side = &side;
        examination.baseline = invocation->own[MAX_SLOWDOWN] ? &baseline : NULL;
        examination.objection = staleness(invocation, &side.selection);
        introduce(&examination);
    } else {
        g_prefix_error(&failure, "in the baseline: ");
    }
    int status = EXIT_USAGE;
    if (examination.side || examination.objection) {
        bool passes = budgets_judge(&examination);
        if (reading_print(invocation, &document, error))
            status = passes ? EXIT_SUCCESS : EXIT_FAILURE;
    } else {
        fail(error, "%s", failure->message);
    }
    if (status != EXIT_USAGE && examination.side)
        reading_remark_runs(invocation, "", &side.selection);
    if (status != EXIT_USAGE && examination.baseline)
        reading_remark_runs(invocation, "baseline: ", &baseline.selection);
    document_clear(&document);
    side_clear(&side);
    side_clear(&baseline);
    return status;
}

static int run(const struct invocation *invocation, GError **error)
{
    g_autoptr(GArray) budgets = ARRAY_OF(struct budget);
    const char *baseline = invocation->own[BASELINE];
    struct trace *trace = read_budgets(invocation->own, budgets, error)
                              ? trace_open(invocation->operands[0], error)
                              : NULL;
    struct trace *other = trace && baseline ? trace_open(baseline, error) : NULL;
    int status = trace && (other || !baseline) ? examine(invocation, budgets, trace, other, error)
                                               : EXIT_USAGE;
    g_clear_pointer(&trace, trace_close);
    g_clear_pointer(&other, trace_close);
    return status;
}

const struct command check_command = {
    .name = "check",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .own_options = options,
    .summary = "pass or fail against budgets, for CI and grading",
    .description =
        "Prints each budget beside what was measured, and exits with 0 if all are met, 1 if not, "
        "and 2 for wrong usage or unreadable input. An incomplete or empty trace does not pass, "
        "nor does one that lacks what a budget needs. Others on the same GPU can disturb times, "
        "but not sectors, wavefronts, bytes or launches.",
    .example = "warptrace check --forbid 'transfer-*' --max-idle 10% run\n"
               "warptrace check --max-sectors 1.1 --max-bytes 200MB --max-launches 100 run\n"
               "warptrace check --baseline before --max-slowdown 5% run",
    .tables = "findings, budgets",
    .csv_table = "budgets",
    .offers = (const struct offer[]){{"forbid", FINDING_IDS}, {0}},
    .run = run,
};
