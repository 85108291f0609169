/* Keeps media with poles stable in the absorbing layers.
 *
 * The surface of such a medium carries waves whose energy travels against their phase, and a
 * perfectly matched layer amplifies those waves. With `damping = yes`, the medium is replaced in
 * each layer that a surface runs into. The replacements are copies of the medium whose damping
 * grows with the depth. That makes the layer reflect more, so the user must choose it. */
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

/* Returns a material with poles in a layer that a surface runs into, or NULL. */
const struct material *damping_material_at_risk(const struct scene *scene);

/* Replaces the media in a row from paint_row by their damped copies. */
void damp_row(const struct damping *damping, const double first[3], int count, uint16_t *media);

#endif
