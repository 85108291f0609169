#include "tools/analyses/debug/faults.h"
#include "tools/base/arrays.h"
#include "tools/cmd/command.h"

/* Who is incomplete is the subject here, and no caveat, and there are no savings to miss. */
static void drop_plain_warnings(GPtrArray *warnings)
{
    for (guint i = warnings->len; i-- > 0;)
        if (strstr(warnings->pdata[i], ": incomplete: ") ||
            strstr(warnings->pdata[i], "no savings"))
            g_ptr_array_remove_index(warnings, i);
}

static int run(const struct invocation *invocation, GError **error)
{
    struct selection selection;
    struct trace *trace = reading_open(invocation, &selection, error);
    if (!trace)
        return EXIT_USAGE;
    struct document document;
    document_init(&document);
    document.findings = ARRAY_OF(struct finding);
    struct analysis_context context = {
        .selection = &selection, .document = &document, .wants_all = invocation->all};
    bool ok = reading_run(&context, (const struct analysis *const[]){NULL}, error) &&
              faults_find(&context, true, error);
    if (invocation->format == FORMAT_TEXT)
        drop_plain_warnings(document.warnings);
    ok = ok && reading_print(invocation, &document, error);
    if (ok)
        reading_remark_runs(invocation, "", &selection);
    document_clear(&document);
    trace_close(trace);
    return ok ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command debug_command = {
    .name = "debug",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = ANALYSIS_OPTIONS & ~TAKES_FILTERS,
    .summary = "where a hung, crashed or running job stands, and why",
    .description =
        "Shows where each rank stands and which died first, and finds deadlocks, MPI mismatches, "
        "CUDA errors, device leaks and, in a memory pass, accesses out of bounds. "
        "It only reads the trace, so it works while the job runs.",
    .example = "warptrace debug run\nwarptrace debug --format csv --table ranks run",
    .tables = "findings, ranks, device_memory",
    .csv_table = FINDINGS_TABLE,
    .run = run,
};
