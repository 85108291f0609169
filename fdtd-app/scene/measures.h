/* Reads what several kinds of section share, in the grid's units. The [grid] must have been read.
 */
#ifndef FDTD_SCENE_MEASURES_H
#define FDTD_SCENE_MEASURES_H

#include "fdtd-app/scene/values.h"

#define AXES WORDS("x", "y", "z")

static inline double per_cell(const struct scene *scene, double per_fs)
{
    return per_fs * scene->cell_um / LIGHT_UM_PER_FS;
}

long steps_in(const struct entry *time);

/* Without a `size`, each side has this one. */
struct region read_region(const struct section *section, double usual_size);

struct band read_band(const struct section *section);
struct direction read_direction(const struct entry *entry);

#endif
