#include "tools/cmd/command.h"

const struct command debug_command = {
    .name = "debug",
    .operands = "TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = ANALYSIS_OPTIONS & ~TAKES_FILTERS,
    .summary = "where a hung, crashed or running job stands, and why",
    .description =
        "Shows where each rank stands and which died first, and finds deadlocks, MPI mismatches, "
        "CUDA errors, device leaks and, in a memory pass, accesses out of bounds. "
        "It only reads the trace, so it works while the job runs.",
    .example = "warptrace debug run\nwarptrace debug --format csv --table ranks run",
    .tables = "findings, ranks, device_memory",
    .csv_table = FINDINGS_TABLE,
    .subject = SUBJECT_DEBUGGING,
    .run = reading_analyse,
};
