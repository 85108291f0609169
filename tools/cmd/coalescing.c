#include "tools/analysis/analysis.h"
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
        "Shows for each line of each kernel how many 32-byte sectors its accesses touch, against "
        "the fewest that could hold their bytes. Needs a run of `warptrace record --memory`. "
        "Compile with nvcc -lineinfo or gcc -g to get lines.",
    .example = "warptrace coalescing run",
    .csv_table = "accesses",
    .run = run,
};
