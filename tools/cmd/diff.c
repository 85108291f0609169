#include "tools/base/arrays.h"
#include "tools/base/errors.h"
#include "tools/base/texts.h"
#include "tools/cmd/sides.h"
#include "tools/compare/changes.h"

static const struct setting options[] = {
    {"run", 0, NULL, "LIST", NULL,
     "the runs for A and B, by number or name, as in slow,fixed; one alone is A in one trace, and "
     "both in two"},
    {0}};

/* By its number, unless another run has that for its name. */
static const char *run_reference(const struct trace *trace, const struct run *run)
{
    const char *number = interned("%d", run->number);
    EACH_POINTER (const struct run, other, trace->runs)
        if (other->name == number)
            return run->name;
    return number;
}

/* The last two timeline runs, or without any, memory runs. `a` may be given already. */
static bool choose_runs(const struct trace *trace, const char **a, const char **b, GError **error)
{
    struct selection of_b;
    if (!selection_make(&of_b, trace, *b, false, error))
        return false;
    const struct run *last = selection_main_run(&of_b);
    for (int number = last->number - 1; !*a && number > 0; number--) {
        const struct run *run = trace->runs->pdata[number - 1];
        if (run->pass == last->pass)
            *a = run_reference(trace, run);
    }
    return *a || fail(error,
                      "%s has no run before run %d to compare it with; record the changed program "
                      "into it too, or give two traces",
                      trace->path, last->number);
}

static void merge_warnings(const struct side *a, const struct side *b, GArray *warnings)
{
    const struct side *sides[] = {a, b};
    for (int i = 0; i < 2; i++) {
        EACH (const struct warning, warning, sides[i]->report.warnings) {
            bool is_in_both = false;
            EACH (const struct warning, other, sides[!i]->report.warnings)
                is_in_both = is_in_both || strcmp(other->text, warning->text) == 0;
            if (!is_in_both || (i == 0 && warning->code != WARNING_MEMORY_NOT_MEASURED))
                warnings_add(warnings, warning->code, "%s: %s",
                             is_in_both ? "A and B"
                             : i        ? "B"
                                        : "A",
                             warning->text);
        }
        if (side_flaw(sides[i]))
            warnings_add(warnings, WARNING_INCOMPLETE,
                         "%s is not complete (%s), so what it lacks may seem %s", i ? "B" : "A",
                         side_flaw(sides[i]), i ? "gone" : "new");
    }
    sides_warn(a, b, warnings);
}

static bool compare(const struct invocation *invocation, const struct side *a, const struct side *b,
                    GError **error)
{
    struct document document;
    document_init(&document);
    json_object_set_new(document.fields, "a", side_introduce(a, "A: ", &document));
    json_object_set_new(document.fields, "b", side_introduce(b, "B: ", &document));
    reading_tell_filter(b->selection.filter, &document);
    merge_warnings(a, b, document.warnings);
    changes_tell(&(struct comparison){a, b, invocation->all, &document});
    bool ok = reading_print(invocation, &document, error);
    if (ok) {
        reading_remark_runs(invocation, "A: ", &a->selection);
        reading_remark_runs(invocation, "B: ", &b->selection);
    }
    document_clear(&document);
    return ok;
}

static bool read_sides(const struct invocation *invocation, const struct trace *first,
                       const struct trace *second, struct side *sides, GError **error)
{
    g_auto(GStrv) named = g_strsplit(invocation->own[0] ? invocation->own[0] : "", ",", -1);
    guint count = g_strv_length(named);
    const char *a = count > 0 && *named[0] ? named[0] : NULL;
    const char *b = count > 1 ? (*named[1] ? named[1] : NULL) : second ? a : NULL;
    if (count > 2) {
        fail(error, "--run takes the runs for A and B, and not %u", count);
        return false;
    }
    return (second || choose_runs(first, &a, &b, error)) &&
           side_read(&sides[0], first, a, invocation, error) &&
           side_read(&sides[1], second ? second : first, b, invocation, error);
}

static int run(const struct invocation *invocation, GError **error)
{
    struct trace *first = trace_open(invocation->operands[0], error);
    struct trace *second =
        first && invocation->operands[1] ? trace_open(invocation->operands[1], error) : NULL;
    struct side sides[2] = {0};
    bool ok = first && (second || !invocation->operands[1]) &&
              read_sides(invocation, first, second, sides, error) &&
              compare(invocation, &sides[0], &sides[1], error);
    side_clear(&sides[0]);
    side_clear(&sides[1]);
    g_clear_pointer(&first, trace_close);
    g_clear_pointer(&second, trace_close);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "TRACE [TRACE]",
    .least_operands = 1,
    .most_operands = 2,
    .options = ANALYSIS_OPTIONS & ~TAKES_RUN,
    .own_options = options,
    .summary = "what changed between two runs",
    .description =
        "Compares run A with run B: the latest of each trace, or the last two of one. It matches "
        "their findings, kernels and transfers, also where lines moved or a kernel was renamed, "
        "shows what went, came and changed beyond noise, and sets the saving that A predicted "
        "beside the real one.",
    .example =
        "warptrace diff run\nwarptrace diff before after\nwarptrace diff --run slow,fixed run",
    .tables = "totals, findings, kernels, transfers",
    .csv_table = NULL,
    .run = run,
};
