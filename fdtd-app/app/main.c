/* warptrace-fdtd: a 3D Yee solver, and the reference workload of warptrace. */
#include <stdlib.h>

#include "fdtd-app/app/solver.h"

int main(int argc, char **argv)
{
    if (options_help_alone(argc, argv))
        return EXIT_SUCCESS;
    job_start(&argc, &argv);
    const struct options options = options_parse(argc, argv);
    const struct scene *scene = options.scene ? scene_read(options.scene, &options.overrides)
                                              : scene_built_in(&options.overrides);
    const struct results results = solve(scene, &options);
    if (job.rank == 0)
        results_print(&results, scene, &options);
    job_exit(EXIT_SUCCESS);
}
