/* Which medium lies where. A later object covers an earlier one.
 *
 * A medium is a material's number, or from MATERIALS_MAX on a mixture of plain dielectrics: what a
 * component of E sees in a cell that their interface crosses. */
#ifndef FDTD_PHYSICS_PAINT_H
#define FDTD_PHYSICS_PAINT_H

#include "fdtd-app/scene/scene.h"

#define MEDIA_MAX 65536
#define NO_MIXTURES (-1)

struct painter {
    const struct scene *scene;
    GArray *objects;                        /* with their images across periodic boundaries */
    GPtrArray *in_plane, *in_row, *in_cell; /* those near the point in hand */
    double plane_z;
    double least, most; /* of the inverse permittivities that can be mixed */
};

struct painter *painter_new(const struct scene *scene);
void painter_free(struct painter *painter);

/* The media at `count` points a cell apart along x, as seen by the component of E along `axis`, or
 * with NO_MIXTURES the materials. */
void paint_row(struct painter *painter, const double first[3], int count, int axis,
               uint16_t *media);

double mixture_permittivity(const struct painter *painter, int medium);

#endif
