/* `report`, and the commands that show one of its subjects in detail. */
#include "tools/cmd/command.h"
#include "tools/engine/engine.h"
#include "tools/trace/clocks.h"

static const struct setting options[] = {
    {.flag = "alone", .help = "under mpirun or srun, report from this process, whatever its rank"},
    {0}};

static bool run(struct invocation *invocation, GError **error)
{
    static const struct worker_task *const tasks[] = {&clocks_task, &digest_task, NULL};
    if (!invocation->own[0] && !workers_join(tasks))
        return true;
    const bool ok = reading_analyse(invocation, error);
    fflush(stdout);
    workers_leave();
    return ok;
}

const struct command report_command = {
    .name = "report",
    .operands = "TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .own_options = options,
    .summary = "all findings: faults first, then the largest savings",
    .description =
        "Lists faults such as deadlocks first. Then it names the lines that waste time, says why, "
        "and estimates what each fix would save. "
        "Coalescing needs a memory pass in the same trace: see `warptrace record --help`. "
        "Under mpirun the ranks share the work, and rank 0 prints.",
    .example = "warptrace report run\nwarptrace report --format json run\nmpirun -np 8 warptrace "
               "report run",
    .tables = "findings, phases, critical_path",
    .csv_table = FINDINGS_TABLE,
    .subject = SUBJECT_ALL,
    .run = run,
};

const struct command summary_command = {
    .name = "summary",
    .operands = "TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = TAKES_FORMAT | TAKES_TABLE | TAKES_RUN | TAKES_ALL | TAKES_FILTERS,
    .summary = "time by kernel, transfer, API call, NVTX range and rank",
    .description = "Adds up where the time went, over all ranks. It makes no findings.",
    .example = "warptrace summary run\nwarptrace summary --format csv --table kernels run",
    .tables = "kernels, operators, python_lines, transfers, cuda_calls, mpi_calls, nccl_calls, "
              "acc_events, "
              "nvtx_ranges, ranks",
    .csv_table = NULL,
    .subject = SUBJECT_SUMMARY,
    .run = reading_analyse,
};

const struct command kernels_command = {
    .name = "kernels",
    .operands = "TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .summary = "what limits each kernel, and its slowest lines",
    .description =
        "Shows what limits each kernel, how near that limit the kernel runs, its achieved "
        "occupancy, and its slowest lines. Each finding names the line, the cause and the fix. "
        "Needs a run of `warptrace record --sample-kernels` or of `warptrace record --memory`. "
        "Both runs together give the best result. Compile with nvcc -lineinfo or gcc -g to get "
        "lines.",
    .example = "warptrace kernels run\nwarptrace kernels --kernel stencil --all run",
    .tables = "findings, kernel_limits, kernel_lines, critical_path",
    .csv_table = "kernel_limits",
    .subject = SUBJECT_KERNELS,
    .run = reading_analyse,
};

const struct command coalescing_command = {
    .name = "coalescing",
    .operands = "TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .summary = "how well each source line accesses GPU memory",
    .description =
        "Shows what limits each kernel. For each source line, compares the 32-byte sectors or "
        "shared-memory wavefronts of its accesses with the fewest possible. Each finding names "
        "the pattern, the array and the fix. Needs a run of `warptrace record --memory`. Compile "
        "with nvcc -lineinfo or gcc -g to get lines.",
    .example = "warptrace coalescing run",
    .tables = "findings, kernels, accesses, critical_path",
    .csv_table = "accesses",
    .subject = SUBJECT_MEMORY,
    .run = reading_analyse,
};

const struct command gaps_command = {
    .name = "gaps",
    .operands = "TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = ANALYSIS_OPTIONS,
    .summary = "when the GPU stood idle, and why",
    .description =
        "Draws a timeline of each GPU. Divides the GPU's idle time by what the host was doing, "
        "and names the source lines. Start-up and shutdown are shown separately.",
    .example = "warptrace gaps run\nwarptrace gaps --rank 0 --time 600ms-700ms run",
    .tables = "findings, devices, causes, lines, streams, critical_path",
    .csv_table = "causes",
    .subject = SUBJECT_GAPS,
    .run = reading_analyse,
};

const struct command transfers_command = {
    .name = "transfers",
    .operands = "TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = ANALYSIS_OPTIONS & ~TAKES_KERNELS,
    .summary = "copies between host and GPU, and what slows them",
    .description =
        "Shows the copies by direction, size, kind of memory and source line. Each row has the "
        "bandwidth, and the time in which no kernel overlapped with the copies.",
    .example = "warptrace transfers run",
    .tables = "findings, kinds, sites, migrations, critical_path",
    .csv_table = "sites",
    .subject = SUBJECT_TRANSFERS,
    .run = reading_analyse,
};

const struct command mpi_command = {
    .name = "mpi",
    .operands = "TRACE",
    .min_operands = 1,
    .max_operands = 1,
    .options = ANALYSIS_OPTIONS & ~TAKES_KERNELS,
    .summary = "which rank waits for which, and why",
    .description =
        "Shows where each rank runs, what the rank sends, and how much communication overlaps "
        "with computation. For each wait, names the rank and the code that caused it.",
    .example = "warptrace mpi run\nwarptrace mpi --format csv --table matrix run",
    .tables = "findings, ranks, matrix, waiting, waits, nccl, critical_path",
    .csv_table = "waits",
    .subject = SUBJECT_MPI,
    .run = reading_analyse,
};
