/* Finds the medium at each point of the grid. A later object covers an earlier one.
 *
 * A *medium* below MATERIALS_MAX is the number of a material. From MATERIALS_MAX on, it is a
 * mixture of plain dielectrics: the effective permittivity for one component of E, in a cell that
 * their interface crosses. */
#ifndef FDTD_PHYSICS_PAINT_H
#define FDTD_PHYSICS_PAINT_H

#include "fdtd-app/scene/scene.h"

#define MEDIA_MAX 65536
#define NO_MIXTURES (-1)

struct painter {
    const struct scene *scene;
    GArray *objects;                        /* with their images across periodic boundaries */
    GPtrArray *in_plane, *in_row, *in_cell; /* the objects near the current point */
    double plane_z;
    double least, most; /* the range of the inverse permittivities that can be mixed */
};

struct painter *painter_new(const struct scene *scene);
void painter_free(struct painter *painter);

/* Stores the media at `count` points that lie one cell apart along x, for the component of E along
 * `axis`. If `axis` is NO_MIXTURES, it stores plain materials. */
void paint_row(struct painter *painter, const double first[3], int count, int axis,
               uint16_t *media);

double mixture_permittivity(const struct painter *painter, int medium);

#endif
