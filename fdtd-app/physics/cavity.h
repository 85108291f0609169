/* The (1, 2, 3) mode of a conducting cube, for which the Yee grid has an exact solution. */
#ifndef FDTD_PHYSICS_CAVITY_H
#define FDTD_PHYSICS_CAVITY_H

#include "fdtd-app/domain/slab.h"

struct cavity_result {
    double amplitude; /* E projected on the mode */
    double error;     /* the largest difference from the exact E */
};

/* Sets E to the mode. H stays 0. */
void cavity_start(const struct slab *slab);

/* Compares E with the exact solution after the last step. All ranks call it, and get the same
 * result. */
struct cavity_result cavity_measure(const struct slab *slab);

#endif
