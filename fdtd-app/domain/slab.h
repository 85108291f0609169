/* One rank's share of the grid, a run of z planes, and where its fields lie. */
#ifndef FDTD_DOMAIN_SLAB_H
#define FDTD_DOMAIN_SLAB_H

#include "fdtd-app/backends/device.h"
#include "fdtd-app/scene/scene.h"

struct slab {
    const struct scene *scene;
    int z_offset, planes;
    int neighbours[2];      /* ranks by side, or NO_RANK */
    struct planes interior; /* the others are updated on the EDGE queue */
    size_t plane;           /* values in a plane of one component */
    size_t xy[2], z[2];     /* by field: the place of plane 0 */
    size_t values;
    const struct array *fields;
    struct sweep sweep;
};

/* Allocates nothing yet. The slabs differ by at most one plane. */
struct slab slab_plan(const struct scene *scene);
void slab_allocate(struct slab *slab);

/* Who has a plane of the whole grid. */
int slab_owner(const struct scene *scene, int k);

static inline bool slab_owns(const struct slab *slab, int k)
{
    return k >= slab->z_offset && k < slab->z_offset + slab->planes;
}

/* Among the fields. Here k counts within the slab, and may be a ghost plane for x and y. */
int64_t slab_place(const struct slab *slab, struct component component, int i, int j, int k);

/* A point between the eight nearest values of a component. */
struct share {
    int cell[3]; /* in the whole grid */
    double weight;
};

/* Returns how many of them this slab has, leaving out the zeros on a conducting wall. */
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
