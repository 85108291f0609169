/* Sets up a scene, runs its time steps, and writes the output of its monitors. All ranks do this
 * together. */
#ifndef FDTD_APP_SOLVER_H
#define FDTD_APP_SOLVER_H

#include "fdtd-app/app/options.h"
#include "fdtd-app/app/results.h"

struct results solve(const struct scene *scene, const struct options *options);

#endif
