/* Sets up the absorbing layers (CPML). backends/absorb.h has their update. */
#ifndef FDTD_PHYSICS_CPML_H
#define FDTD_PHYSICS_CPML_H

#include "fdtd-app/domain/slab.h"

double cpml_bytes(const struct slab *slab);
void cpml_allocate(struct slab *slab);

/* Returns the depth of a position in a layer, from 0 at the layer's inner face to 1 at the wall. */
double cpml_depth(const struct scene *scene, enum axis axis, double position);

#endif
