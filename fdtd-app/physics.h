/* The formulas that run on the host: the absorbing boundary, the source and the cavity mode. */
#ifndef FDTD_PHYSICS_H
#define FDTD_PHYSICS_H

#include "fdtd-app/slab.h"

/* 12, or fewer where the grid is too small for them. */
int cpml_layers(int n);

/* Fills n coefficients each. H lies half a cell further along the axis than E. */
void cpml_coefficients(const struct slab *slab, enum field field, float *decay, float *gain);

/* What the point source adds to Ez in a step: a pulse that leaves no charge behind. */
float source_pulse(long step);

/* One component of E in the (1, 2, 3) mode of a conducting box of n cells. */
double cavity_mode(int n, enum axis axis, int i, int j, int k);

/* That mode's amplitude after some steps from E = mode and H = 0. Exact on the Yee grid. */
double cavity_amplitude(int n, long steps);

#endif
