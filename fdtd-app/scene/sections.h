/* Each reader adds one section to the scene. Its keys are known to be among those of its kind. */
#ifndef FDTD_SCENE_SECTIONS_H
#define FDTD_SCENE_SECTIONS_H

#include "fdtd-app/scene/measures.h"

/* read_grid.c */
void read_grid(struct scene *scene, const struct section *section);
void read_run(struct scene *scene, const struct section *section);
void read_boundary(struct scene *scene, const struct section *section);

/* read_objects.c */
void read_material(struct scene *scene, const struct section *section);
void read_object(struct scene *scene, const struct section *section);
int material_of(const struct entry *entry);

/* read_sources.c */
void read_source(struct scene *scene, const struct section *section);

/* read_monitors.c */
void read_monitor(struct scene *scene, const struct section *section);

#endif
