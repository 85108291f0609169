#include "tools/cmd/command.h"

const struct command transfers_command = {
    .name = "transfers",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = ANALYSIS_OPTIONS & ~TAKES_KERNELS,
    .summary = "copies between host and GPU, and what slows them",
    .description = "Shows the copies by direction, size, kind of memory and source line, with the "
                   "bandwidth that they reached and the time in which no kernel ran beside them.",
    .example = "warptrace transfers run",
    .tables = "findings, kinds, sites, migrations, critical_path",
    .csv_table = "sites",
    .subject = SUBJECT_TRANSFERS,
    .run = reading_analyse,
};
