/* One rank's share of the grid, a run of z planes, and where its arrays lie in the arena. */
#ifndef FDTD_SLAB_H
#define FDTD_SLAB_H

#include "fdtd-app/backend.h"

enum field {
    MAGNETIC,
    ELECTRIC
};

enum axis {
    X,
    Y,
    Z
};

struct slab {
    int n, pitch, layers;
    int z_offset, planes;
    int below, above; /* ranks, or NO_RANK */
    size_t plane_floats;

    /* Offsets in the arena, by field. */
    size_t component[2][3]; /* of plane 0; a ghost plane lies before it and after the last */
    size_t psi[2][3][2];    /* by the axis of the derivative */
    size_t decay[2], gain[2];
    size_t floats;
};

/* Needs size <= n. The slabs differ by at most one plane. */
struct slab slab_make(int n, int layers, int rank, int size);

/* An unopened window on `count` planes of one component, from local plane `k` on. */
struct window slab_window(const struct slab *slab, enum field field, enum axis axis, int k,
                          int count);

/* The update of all planes of one field, with no source. */
struct half_step slab_half_step(const struct slab *slab, enum field field, float *arena);

#endif
