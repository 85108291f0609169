/* Reads the keys that several kinds of section share, in the grid's units. The [grid] section must
 * have been read before. */
#ifndef FDTD_SCENE_MEASURES_H
#define FDTD_SCENE_MEASURES_H

#include "fdtd-app/scene/values.h"

#define AXES WORDS("x", "y", "z")

static inline double per_cell(const struct scene *scene, double per_fs)
{
    return per_fs * scene->cell_um / LIGHT_UM_PER_FS;
}

long steps_in(const struct entry *time);

/* If the section has no `size`, each side is `default_size` long. */
struct region read_region(const struct section *section, double default_size);

struct band read_band(const struct section *section);
struct direction read_direction(const struct entry *entry);

#endif
