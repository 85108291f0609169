#include "tools/analysis/analysis.h"
#include "tools/cmd/command.h"

static int run(const struct invocation *invocation, GError **error)
{
    static const struct analysis *const analyses[] = {&gaps_analysis, &stalls_analysis, NULL};
    return reading_analyse(invocation, analyses, true, error);
}

const struct command gaps_command = {
    .name = "gaps",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .summary = "when the GPU stood idle, and why",
    .description = "Splits the time in which a GPU had nothing to do by what the host was doing "
                   "meanwhile, and names the lines. Start-up and shutdown are kept apart.",
    .example = "warptrace gaps run",
    .csv_table = "causes",
    .run = run,
};
