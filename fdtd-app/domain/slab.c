#include "fdtd-app/domain/slab.h"

#include <math.h>

#define ROW_ALIGNMENT 8 /* floats in a 32-byte sector, so that every row starts on one */
#define NEGLIGIBLE_SHARE 1e-9

static int first_plane(const struct scene *scene, int rank)
{
    return (int)((int64_t)scene->size[Z] * rank / job.size);
}

int slab_owner(const struct scene *scene, int k)
{
    return (int)((((int64_t)k + 1) * job.size - 1) / scene->size[Z]);
}

/* A single rank with a periodic z axis is its own neighbour. In the stages before `tuned`, it sends
 * halos to itself. */
static void find_neighbours(struct slab *slab)
{
    bool is_ring = scene_is_periodic(slab->scene, Z);
    slab->sweep.wraps_z = is_ring && job.size == 1 && machine.stage->tuned;
    is_ring &= !slab->sweep.wraps_z;
    slab->neighbours[LOW] = is_ring || job.rank > 0 ? wrapped(job.rank - 1, job.size) : NO_RANK;
    slab->neighbours[HIGH] =
        is_ring || job.rank + 1 < job.size ? (job.rank + 1) % job.size : NO_RANK;
    slab->interior = (struct planes){0, slab->planes};
    if (machine.stage->overlap) {
        slab->interior.begin += slab->neighbours[LOW] != NO_RANK;
        slab->interior.end -=
            slab->neighbours[HIGH] != NO_RANK && slab->planes > slab->interior.begin;
    }
}

struct slab slab_plan(const struct scene *scene)
{
    if (job.size > scene->size[Z])
        scene_refuse(scene, scene->size_line,
                     "%d ranks cannot share %d z plane%s; use fewer ranks, "
                     "or make z the longest axis",
                     job.size, scene->size[Z], scene->size[Z] == 1 ? "" : "s");
    struct slab slab = {.scene = scene, .z_offset = first_plane(scene, job.rank)};
    slab.planes = first_plane(scene, job.rank + 1) - slab.z_offset;
    slab.sweep = (struct sweep){
        .size = {scene->size[X], scene->size[Y], slab.planes},
        .pitch = round_up(scene->size[X], scene->size[X] > PACK_CELLS ? ROW_ALIGNMENT : PACK_CELLS),
        .has_wall = {!scene_is_periodic(scene, X), !scene_is_periodic(scene, Y),
                     !scene_is_periodic(scene, Z) && job.rank == 0},
        .has_x_slowest = !machine.stage->tuned,
        .courant = scene->courant};
    find_neighbours(&slab);
    slab.plane = (size_t)slab.sweep.pitch * (size_t)scene->size[Y];
    for (enum field field = MAGNETIC; field <= ELECTRIC; field++) {
        slab.xy[field] = slab.values + 2 * slab.plane;
        slab.z[field] = slab.xy[field] + 2 * ((size_t)slab.planes + 1) * slab.plane;
        slab.values = slab.z[field] + (size_t)slab.planes * slab.plane;
    }
    return slab;
}

void slab_allocate(struct slab *slab)
{
    slab->fields = device_new(slab->values * machine.real_bytes);
    for (enum field field = MAGNETIC; field <= ELECTRIC; field++) {
        slab->sweep.xy[field] = real_address(slab->fields, slab->xy[field]);
        slab->sweep.z[field] = real_address(slab->fields, slab->z[field]);
    }
}

int64_t slab_place(const struct slab *slab, struct component component, int i, int j, int k)
{
    const int64_t plane = (int64_t)slab->plane;
    const int64_t first = component.axis == Z ? (int64_t)slab->z[component.field] + k * plane
                                              : (int64_t)slab->xy[component.field] +
                                                    (2 * k + (int)component.axis) * plane;
    return first + (int64_t)j * slab->sweep.pitch + i;
}

int slab_spread(const struct slab *slab, struct component component, const double point[3],
                struct share shares[8])
{
    const struct scene *scene = slab->scene;
    int count = 0;
    for (int corner = 0; corner < 8; corner++) {
        struct share share = {.weight = 1};
        for (enum axis axis = X; axis <= Z; axis++) {
            const int size = scene->size[axis];
            const bool has_wall = !scene_is_periodic(scene, axis);
            const bool is_staggered = stagger(component, axis) > 0;
            double at = point[axis] - stagger(component, axis);
            if (has_wall && is_staggered) /* the mirror image behind the wall has the same value */
                at = CLAMP(at, 0, size - 1);
            const int upper = corner >> axis & 1;
            share.cell[axis] = wrapped((int)floor(at) + upper, size);
            share.weight *= upper ? at - floor(at) : 1 - (at - floor(at));
            if (has_wall && !is_staggered && share.cell[axis] == 0)
                share.weight = 0;
        }
        if (share.weight > NEGLIGIBLE_SHARE && slab_owns(slab, share.cell[Z]))
            shares[count++] = share;
    }
    return count;
}
