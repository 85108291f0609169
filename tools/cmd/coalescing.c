#include "tools/cmd/command.h"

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
    .subject = SUBJECT_MEMORY,
    .run = reading_analyse,
};
