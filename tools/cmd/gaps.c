#include "tools/cmd/command.h"

const struct command gaps_command = {
    .name = "gaps",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .summary = "when the GPU stood idle, and why",
    .description = "Draws a timeline of each GPU. Splits the time in which it had nothing to do by "
                   "what the host was doing "
                   "meanwhile, and names the lines. Start-up and shutdown are kept apart.",
    .example = "warptrace gaps run\nwarptrace gaps --rank 0 --time 600ms-700ms run",
    .tables = "findings, devices, causes, lines, streams, critical_path",
    .csv_table = "causes",
    .subject = SUBJECT_GAPS,
    .run = reading_analyse,
};
