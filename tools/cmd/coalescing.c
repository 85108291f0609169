#include "tools/analyses/analysis.h"
#include "tools/cmd/command.h"

static int run(const struct invocation *invocation, GError **error)
{
    static const struct analysis *const analyses[] = {&coalescing_analysis, NULL};
    return reading_analyse(invocation, analyses, true, error);
}

const struct command coalescing_command = {
    .name = "coalescing",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .summary = "how well each source line accesses GPU memory",
    .description =
        "Shows what bounds each kernel, and for each line how many 32-byte sectors or "
        "shared-memory wavefronts its accesses take, against the fewest that would do. Its "
        "findings name the pattern, the array and the fix. Needs a run of `warptrace record "
        "--memory`. Compile with nvcc -lineinfo or gcc -g to get lines.",
    .example = "warptrace coalescing run",
    .tables = "findings, kernels, accesses, critical_path",
    .csv_table = "accesses",
    .run = run,
};
