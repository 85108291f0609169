/* Sets up the absorbing layers that backends/absorb.h steps. */
#ifndef FDTD_PHYSICS_CPML_H
#define FDTD_PHYSICS_CPML_H

#include "fdtd-app/domain/slab.h"

double cpml_bytes(const struct slab *slab);
void cpml_allocate(struct slab *slab);

/* From 0 at the inner face of a layer to 1 at the wall. */
double cpml_depth(const struct scene *scene, enum axis axis, double position);

#endif
