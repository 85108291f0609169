/* All sources, as terms that kernels add to the fields. The host works out what drives them for a
 * batch of steps at a time. H gets its terms before its update, and E after. */
#ifndef FDTD_PHYSICS_SOURCES_H
#define FDTD_PHYSICS_SOURCES_H

#include "fdtd-app/physics/media.h"

struct sources *sources_new(const struct media_map *map, int batch_steps);
void sources_free(struct sources *sources);

void sources_begin_batch(struct sources *sources, long first_step, int steps);

/* Adds the terms on the planes that this queue updates. */
void sources_inject(const struct sources *sources, long step, enum field field, enum queue queue);

/* In a stage that is not resident, the terms of Ez are left for this, on the host's copy of it. */
void sources_inject_on_host(const struct sources *sources, long step, char *ez);

#endif
