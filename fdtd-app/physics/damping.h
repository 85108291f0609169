/* Keeps poles stable in the absorbing layers.
 *
 * A surface of a medium with poles carries waves whose energy travels against their phase, and a
 * perfectly matched layer amplifies those. With `damping = yes`, in a layer that a surface runs
 * into, such a medium gives way to copies of itself whose damping grows with the depth. That spoils
 * the match, so it is the user's choice. */
#ifndef FDTD_PHYSICS_DAMPING_H
#define FDTD_PHYSICS_DAMPING_H

#include "fdtd-app/scene/scene.h"

struct damping {
    const struct scene *scene;
    bool has_surface[3][2];        /* by axis and side */
    int levels;                    /* copies of each material with poles */
    int first_copy[MATERIALS_MAX]; /* or 0 */
    GArray *materials;             /* the scene's, then the copies */
};

struct damping damping_make(const struct scene *scene);
void damping_free(struct damping *damping);

/* Swaps the copies into a row as paint_row gives it. */
void damp_row(const struct damping *damping, const double first[3], int count, uint16_t *media);

#endif
