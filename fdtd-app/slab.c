#include "fdtd-app/slab.h"

#include "fdtd-app/job.h"

#define ROW_ALIGNMENT 8    /* floats in a 32-byte sector, so that every row starts on one */
#define ARRAY_ALIGNMENT 64 /* floats */

static size_t round_up(size_t value, size_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

static size_t reserve(struct slab *slab, size_t floats)
{
    size_t offset = slab->floats;
    slab->floats += round_up(floats, ARRAY_ALIGNMENT);
    return offset;
}

struct slab slab_make(int n, int layers, int rank, int size)
{
    struct slab slab = {.n = n,
                        .pitch = (int)round_up((size_t)n, ROW_ALIGNMENT),
                        .layers = layers,
                        .z_offset = n * rank / size,
                        .below = rank > 0 ? rank - 1 : NO_RANK,
                        .above = rank + 1 < size ? rank + 1 : NO_RANK};
    slab.planes = n * (rank + 1) / size - slab.z_offset;
    slab.plane_floats = (size_t)slab.pitch * (size_t)n;
    size_t planes = (size_t)slab.planes;
    size_t depth = 2 * (size_t)layers;
    const size_t psi_floats[3] = {planes * (size_t)n * depth, planes * depth * (size_t)slab.pitch,
                                  depth * slab.plane_floats};
    for (int field = MAGNETIC; field <= ELECTRIC; field++) {
        for (int axis = X; axis <= Z; axis++) {
            slab.component[field][axis] =
                reserve(&slab, (planes + 2) * slab.plane_floats) + slab.plane_floats;
            slab.psi[field][axis][0] = reserve(&slab, psi_floats[axis]);
            slab.psi[field][axis][1] = reserve(&slab, psi_floats[axis]);
        }
        slab.decay[field] = reserve(&slab, (size_t)n);
        slab.gain[field] = reserve(&slab, (size_t)n);
    }
    return slab;
}

struct window slab_window(const struct slab *slab, enum field field, enum axis axis, int k,
                          int count)
{
    size_t lower_ghost = slab->component[field][axis] - slab->plane_floats;
    return (struct window){.offset = lower_ghost + (size_t)(k + 1) * slab->plane_floats,
                           .count = (size_t)count * slab->plane_floats};
}

struct half_step slab_half_step(const struct slab *slab, enum field field, float *arena)
{
    const size_t *own = slab->component[field];
    const size_t *other = slab->component[field == ELECTRIC ? MAGNETIC : ELECTRIC];
    return (struct half_step){
        .x = arena + own[X],
        .y = arena + own[Y],
        .z = arena + own[Z],
        .from_x = arena + other[X],
        .from_y = arena + other[Y],
        .from_z = arena + other[Z],
        .psi_xy = arena + slab->psi[field][X][0],
        .psi_xz = arena + slab->psi[field][X][1],
        .psi_yx = arena + slab->psi[field][Y][0],
        .psi_yz = arena + slab->psi[field][Y][1],
        .psi_zx = arena + slab->psi[field][Z][0],
        .psi_zy = arena + slab->psi[field][Z][1],
        .decay = arena + slab->decay[field],
        .gain = arena + slab->gain[field],
        .source_cell = -1,
        .n = slab->n,
        .pitch = slab->pitch,
        .layers = slab->layers,
        .z_offset = slab->z_offset,
        .k_end = slab->planes,
        .is_electric = field == ELECTRIC,
    };
}
