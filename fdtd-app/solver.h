/* Sets a simulation up and steps it. All ranks call these functions together. */
#ifndef FDTD_SOLVER_H
#define FDTD_SOLVER_H

#include "fdtd-app/job.h"
#include "fdtd-app/options.h"
#include "fdtd-app/slab.h"

struct solver {
    const struct options *options;
    struct slab slab;
    float *arena; /* in the back end's memory */
    char device[DEVICE_NAME_MAX];
};

void solver_open(struct solver *solver, const struct options *options, const struct job *job);

/* Takes all steps. Returns their wall time in seconds, on the slowest rank. */
double solver_run(const struct solver *solver);

void solver_close(struct solver *solver);

#endif
