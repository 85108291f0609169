#include "tools/cmd/command.h"

const struct command mpi_command = {
    .name = "mpi",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = ANALYSIS_OPTIONS & ~TAKES_KERNELS,
    .summary = "which rank waits for which, and why",
    .description = "Shows where each rank runs, what it sends, how much of that is hidden behind "
                   "compute, and for each wait the rank and the code that caused it.",
    .example = "warptrace mpi run\nwarptrace mpi --format csv --table matrix run",
    .tables = "findings, ranks, matrix, waiting, waits, critical_path",
    .csv_table = "waits",
    .subject = SUBJECT_MPI,
    .run = reading_analyse,
};
