/* Sets up the media that backends/respond.h steps. Only the box round the objects takes memory. */
#ifndef FDTD_PHYSICS_MEDIA_H
#define FDTD_PHYSICS_MEDIA_H

#include "fdtd-app/domain/slab.h"

/* The host's copy, which the sources need while they are set up. */
struct media_map {
    const struct slab *slab;
    uint16_t *numbers;
    double *factors;
};

double media_bytes(const struct slab *slab);
struct media_map media_allocate(struct slab *slab);
void media_map_free(struct media_map *map);

/* For a component of E in a cell of the whole grid that this slab owns. */
int media_at(const struct media_map *map, enum axis axis, const int cell[3]);

/* By which a curl or a current changes E in a step. */
double media_gain(const struct media_map *map, int medium);

#endif
