/* A plane wave, by the total-field/scattered-field method. On the faces of the wave's region, each
 * update is corrected by the incident field. The host computes that field on a one-dimensional line
 * of cells, which has exactly the dispersion of the grid. */
#ifndef FDTD_PHYSICS_PLANE_WAVE_H
#define FDTD_PHYSICS_PLANE_WAVE_H

#include "fdtd-app/scene/scene.h"

struct line { /* one field along the line, and the factors of its update */
    double *values, *keep, *gain;
};

struct plane_wave {
    const struct scene *scene;
    const struct source *source;
    int drive_cells, length; /* cells of the line: without and with its absorbing end */
    struct line e, h;
};

/* A correction is weight * drive[line], times the gain of the target's update. */
typedef void correction_handler(void *data, struct component target, const int cell[3], int line,
                                double weight);

struct plane_wave plane_wave_make(const struct scene *scene, const struct source *source);
void plane_wave_free(struct plane_wave *wave);

static inline int plane_wave_lines(const struct plane_wave *wave)
{
    return 2 * wave->drive_cells;
}

/* Calls `take` for each correction on these planes of the whole grid. */
void plane_wave_corrections(const struct plane_wave *wave, struct planes planes,
                            correction_handler *take, void *data);

/* Fills the drive of the next step, whose number is `step`. */
void plane_wave_step(struct plane_wave *wave, long step, double *drive);

/* The power through a cell's face, as a flux measures it. */
double plane_wave_intensity(const struct scene *scene, const struct source *source,
                            double frequency);

#endif
