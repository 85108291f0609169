#include "tools/cmd/command.h"
#include "tools/engine/distributed/workers.h"

static const struct setting options[] = {
    {.flag = "alone", .help = "under mpirun or srun, report from this process, whatever its rank"},
    {0}};

static int run(const struct invocation *invocation, GError **error)
{
    if (!invocation->own[0] && !workers_join())
        return EXIT_SUCCESS;
    int status = reading_analyse(invocation, error);
    fflush(stdout);
    workers_leave();
    return status;
}

const struct command report_command = {
    .name = "report",
    .operands = "TRACE",
    .least_operands = 1,
    .most_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .own_options = options,
    .summary = "every finding: faults first, then by saving",
    .description =
        "Lists faults such as deadlocks first. Then it names the lines that waste time, says why, "
        "and estimates what each fix would save. "
        "Coalescing needs a memory pass in the same trace: see `warptrace record --help`. "
        "Under mpirun the ranks share the reading, and rank 0 prints.",
    .example = "warptrace report run\nwarptrace report --format json run\nmpirun -np 8 warptrace "
               "report run",
    .tables = "findings, critical_path",
    .csv_table = FINDINGS_TABLE,
    .subject = SUBJECT_ALL,
    .run = run,
};
