/* warptrace-fdtd: a 3D Yee solver, and the reference workload of warptrace. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "fdtd-app/results.h"

static double gcells_per_second(const struct options *options, double seconds)
{
    return pow(options->size, 3) * (double)options->steps / seconds * 1e-9;
}

static void print_json(const struct solver *solver, const struct job *job, double seconds,
                       const struct results *results)
{
    const struct options *options = solver->options;
    printf("{\"backend\": \"%s\", \"device\": \"%s\", \"stage\": \"%s\", \"size\": %d, "
           "\"steps\": %ld, \"ranks\": %d, \"seconds\": %.9g, \"gcells_per_second\": %.6g, "
           "\"energy\": %.9g, ",
           options->backend->name, solver->device, options->stage->name, options->size,
           options->steps, job->size, seconds, gcells_per_second(options, seconds),
           results->energy);
    if (options->cavity)
        printf("\"mode_amplitude\": %.9g, \"mode_error\": %.3g, ", results->mode_amplitude,
               results->mode_error);
    printf("\"checksum\": \"%016" PRIx64 "\"}\n", results->checksum);
}

static void print_text(const struct solver *solver, const struct job *job, double seconds,
                       const struct results *results)
{
    const struct options *options = solver->options;
    printf("%d^3 cells, %ld steps, %d rank%s, %s on %s, stage %s\n", options->size, options->steps,
           job->size, job->size == 1 ? "" : "s", options->backend->name, solver->device,
           options->stage->name);
    printf("%.3f s, %.3g Gcells/s, energy %.6g, checksum %016" PRIx64 "\n", seconds,
           gcells_per_second(options, seconds), results->energy, results->checksum);
    if (options->cavity)
        printf("mode amplitude %.6f, largest difference from the exact solution %.2g\n",
               results->mode_amplitude, results->mode_error);
}

int main(int argc, char **argv)
{
    struct job job = job_start(&argc, &argv);
    struct options options;
    int status = options_parse(&options, argc, argv, &job);
    if (status == OPTIONS_RUN) {
        struct solver solver;
        solver_open(&solver, &options, &job);
        double seconds = solver_run(&solver);
        struct results results = results_measure(&solver);
        solver_close(&solver);
        if (!isfinite(results.energy))
            job_fail("the fields grew without bound");
        if (job.rank == 0)
            (options.json ? print_json : print_text)(&solver, &job, seconds, &results);
        status = EXIT_SUCCESS;
    }
    job_end();
    return status;
}
