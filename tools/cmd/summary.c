#include "tools/cmd/command.h"

const struct command summary_command = {
    .name = "summary",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = TAKES_FORMAT | TAKES_TABLE | TAKES_RUN | TAKES_ALL | TAKES_FILTERS,
    .summary = "time by kernel, transfer, API call, NVTX range and rank",
    .description = "Adds up where the time went, over all ranks. It makes no findings.",
    .example = "warptrace summary run\nwarptrace summary --format csv --table kernels run",
    .tables = "kernels, transfers, cuda_calls, mpi_calls, acc_events, nvtx_ranges, ranks",
    .csv_table = NULL,
    .subject = SUBJECT_SUMMARY,
    .run = reading_analyse,
};
