/* Turns all sources into terms that kernels add to the fields. A term is a weight times one value
 * of the step's *drive*. The host computes the drives for a batch of steps at a time. H gets its
 * terms before its update, and E after its update. */
#ifndef FDTD_PHYSICS_SOURCES_H
#define FDTD_PHYSICS_SOURCES_H

#include "fdtd-app/physics/media.h"

struct sources *sources_new(const struct media_map *map, int batch_steps);
void sources_free(struct sources *sources);

void sources_begin_batch(struct sources *sources, long first_step, int steps);

/* Adds the terms on the planes that this queue updates. */
void sources_inject(const struct sources *sources, long step, enum field field, enum queue queue);

/* In a stage that is not resident, this adds the terms of Ez to the host's copy of Ez. */
void sources_inject_on_host(const struct sources *sources, long step, char *ez);

#endif
