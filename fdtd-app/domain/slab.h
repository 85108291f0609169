/* A *slab* is one rank's part of the grid: a range of z planes. All its field values lie in one
 * array, and a *place* is an index into that array. */
#ifndef FDTD_DOMAIN_SLAB_H
#define FDTD_DOMAIN_SLAB_H

#include "fdtd-app/backends/device.h"
#include "fdtd-app/scene/scene.h"

struct slab {
    const struct scene *scene;
    int z_offset, planes;
    int neighbours[2];      /* ranks by side, or NO_RANK */
    struct planes interior; /* the other planes are updated on the EDGE queue */
    size_t plane;           /* values in a plane of one component */
    size_t xy[2], z[2];     /* by field: the place of plane 0 */
    size_t values;
    const struct array *fields;
    struct sweep sweep;
    struct polarizing polarizing; /* its count is 0 without poles */
};

/* Computes the slab's layout, and allocates nothing. The slabs of two ranks differ by at most one
 * plane. */
struct slab slab_plan(const struct scene *scene);
void slab_allocate(struct slab *slab);

/* Returns the rank that owns plane k of the whole grid. */
int slab_owner(const struct scene *scene, int k);

static inline bool slab_owns(const struct slab *slab, int k)
{
    return k >= slab->z_offset && k < slab->z_offset + slab->planes;
}

/* Returns the place of a value. Here k counts within the slab. For the x and y components, it may
 * be a ghost plane. */
int64_t slab_place(const struct slab *slab, struct component component, int i, int j, int k);

/* One of the eight values of a component around a point, with its weight in a trilinear
 * interpolation. */
struct share {
    int cell[3]; /* in the whole grid */
    double weight;
};

/* Stores the shares of the point that lie in this slab, and returns their number. It leaves out the
 * values that a conducting wall keeps at zero. */
int slab_spread(const struct slab *slab, struct component component, const double point[3],
                struct share shares[8]);

static inline int round_up(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static inline int wrapped(int index, int size)
{
    return (index % size + size) % size;
}

#endif
