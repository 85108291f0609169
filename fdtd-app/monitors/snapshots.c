#include "fdtd-app/monitors/snapshots.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fdtd-app/monitors/vtk.h"
#include "fdtd-app/physics/paint.h"

#define PARTS 6            /* E, then H */
#define BATCH_VALUES 65536 /* of one part; small planes are fetched together */

struct snapshots {
    const struct slab *slab;
    const struct monitor *monitor;
    struct cells nodes;
    size_t count; /* values in a plane of one component, with one extra row and column */
    int depth;    /* planes in a batch, at most */
    const struct array *places[2], *gathered; /* the places are for x or y, and for z */
    struct planes fetched;                    /* of the slab */
    double *batch;                            /* [part][fetched plane][count] */
    double *planes[2];                        /* [part][count], at a node's k - 1 and k */
    struct vtk_series series;
};

static struct component part_of(int part)
{
    return (struct component){part < 3 ? ELECTRIC : MAGNETIC, part % 3};
}

/* The cell before index 0 is the last cell on a periodic axis, and otherwise the mirror image in
 * the wall. */
static int index_within(const struct scene *scene, enum axis axis, int index)
{
    return scene_is_periodic(scene, axis) ? wrapped(index, scene->size[axis]) : MAX(index, 0);
}

/* The places of a batch's values of one component, from the start of its first plane. */
static const struct array *list_places(const struct snapshots *s, enum axis axis)
{
    const struct scene *scene = s->slab->scene;
    const struct component component = {ELECTRIC, axis};
    g_autofree int64_t *places = job_allocate(s->count * s->depth, sizeof(int64_t));
    int64_t *next = places;
    for (int k = 0; k < s->depth; k++)
        for (int j = -1; j < s->nodes.size[Y]; j++)
            for (int i = -1; i < s->nodes.size[X]; i++)
                *next++ =
                    slab_place(s->slab, component, index_within(scene, X, s->nodes.low[X] + i),
                               index_within(scene, Y, s->nodes.low[Y] + j), k) -
                    slab_place(s->slab, component, 0, 0, 0);
    return device_copy_of(places, s->count * s->depth * sizeof *places);
}

struct snapshots *snapshots_new(const struct slab *slab, const struct monitor *monitor)
{
    const struct scene *scene = slab->scene;
    struct snapshots *s = g_new(struct snapshots, 1);
    *s = (struct snapshots){.slab = slab, .monitor = monitor};
    struct vtk_image image = {.spacing = scene->cell_um};
    for (enum axis axis = X; axis <= Z; axis++) {
        const double last = scene->size[axis] - 1;
        s->nodes.low[axis] = (int)fmin(fmax(region_face(&monitor->region, axis, LOW), 0), last);
        image.size[axis] = s->nodes.size[axis] =
            (int)fmin(region_face(&monitor->region, axis, HIGH), last) - s->nodes.low[axis] + 1;
        image.origin[axis] = (s->nodes.low[axis] - scene->size[axis] / 2.0) * scene->cell_um;
    }
    s->count = ((size_t)s->nodes.size[X] + 1) * ((size_t)s->nodes.size[Y] + 1);
    s->depth = CLAMP((int)(BATCH_VALUES / s->count), 1, s->nodes.size[Z] + 1);
    s->places[0] = list_places(s, X);
    s->places[1] = list_places(s, Z);
    s->gathered = device_new(PARTS * s->count * s->depth * machine.real_bytes);
    s->batch = job_allocate(PARTS * s->count * s->depth, sizeof(double));
    s->planes[0] = job_allocate(PARTS * s->count, sizeof(double));
    s->planes[1] = job_allocate(PARTS * s->count, sizeof(double));
    if (job.rank == 0)
        s->series = vtk_open_series(monitor->name, image);
    return s;
}

void snapshots_free(struct snapshots *snapshots)
{
    if (job.rank == 0)
        vtk_close_series(&snapshots->series);
    free(snapshots->batch);
    free(snapshots->planes[0]);
    free(snapshots->planes[1]);
    g_free(snapshots);
}

static void fetch_batch(struct snapshots *s, int first_plane)
{
    const struct slab *slab = s->slab;
    s->fetched = (struct planes){first_plane, MIN(first_plane + s->depth, slab->planes)};
    const size_t count = s->count * (size_t)(s->fetched.end - first_plane);
    for (int part = 0; part < PARTS; part++) {
        const size_t first = (size_t)slab_place(slab, part_of(part), 0, 0, first_plane);
        machine.kernels->gather(
            &(struct gathering){real_address(slab->fields, first),
                                (const int64_t *)s->places[part_of(part).axis == Z]->device,
                                real_address(s->gathered, part * count), (int64_t)count});
    }
    device_read_reals(s->gathered, 0, s->batch, PARTS * count);
}

static void copy_own_plane(struct snapshots *s, int k, double *values)
{
    if (k < s->fetched.begin || k >= s->fetched.end)
        fetch_batch(s, k);
    const size_t planes = (size_t)(s->fetched.end - s->fetched.begin);
    for (int part = 0; part < PARTS; part++)
        memcpy(values + part * s->count,
               s->batch + (part * planes + k - s->fetched.begin) * s->count,
               s->count * sizeof *values);
}

/* Brings a plane of the whole grid to rank 0. */
static void fetch_plane(struct snapshots *s, int k, double *values)
{
    const int owner = slab_owner(s->slab->scene, k);
    if (job.rank == owner)
        copy_own_plane(s, k - s->slab->z_offset, values);
    for (int part = 0; owner != 0 && (job.rank == owner || job.rank == 0) && part < PARTS; part++)
        job_shift(job.rank ? values + part * s->count : values, s->count * sizeof *values,
                  job.rank ? 0 : NO_RANK, job.rank ? values : values + part * s->count,
                  s->count * sizeof *values, job.rank ? NO_RANK : owner);
}

static float at_node(const struct snapshots *s, int part, int i, int j)
{
    const size_t row = (size_t)s->nodes.size[X] + 1;
    const size_t left = stagger(part_of(part), X) > 0;
    const size_t behind = stagger(part_of(part), Y) > 0 ? row : 0;
    double sum = 0;
    for (int layer = 0; layer < 2; layer++) {
        const double *plane = s->planes[stagger(part_of(part), Z) > 0 ? layer : 1];
        const double *value = plane + part * s->count + (j + 1) * row + i + 1;
        sum += *value + *(value - left) + *(value - behind) + *(value - left - behind);
    }
    return (float)(sum / 8);
}

static void write_plane(struct snapshots *s, struct painter *painter, int k)
{
    const struct cells *nodes = &s->nodes;
    const size_t count = (size_t)nodes->size[X] * (size_t)nodes->size[Y];
    g_autofree float *vectors = job_allocate(PARTS * count, sizeof(float));
    g_autofree uint16_t *materials = job_allocate(count, sizeof(uint16_t));
    for (int j = 0; j < nodes->size[Y]; j++) {
        const size_t first = (size_t)j * (size_t)nodes->size[X];
        paint_row(painter, (double[]){nodes->low[X], nodes->low[Y] + j, nodes->low[Z] + k},
                  nodes->size[X], NO_MIXTURES, materials + first);
        for (int i = 0; i < nodes->size[X]; i++)
            for (int part = 0; part < PARTS; part++)
                vectors[3 * (part / 3 * count + first + i) + part % 3] = at_node(s, part, i, j);
    }
    vtk_write_plane(&s->series, vectors, vectors + 3 * count, materials);
}

void snapshots_take(struct snapshots *s, long steps)
{
    const struct scene *scene = s->slab->scene;
    if (steps < scene->steps && (!s->monitor->every || steps % s->monitor->every))
        return;
    struct painter *painter = painter_new(scene);
    device_wait();
    s->fetched = (struct planes){0};
    if (job.rank == 0)
        vtk_begin_frame(&s->series);
    for (int k = -1; k < s->nodes.size[Z]; k++) {
        double *spare = s->planes[0];
        s->planes[0] = s->planes[1];
        s->planes[1] = spare;
        fetch_plane(s, index_within(scene, Z, s->nodes.low[Z] + k), spare);
        if (job.rank == 0 && k >= 0)
            write_plane(s, painter, k);
    }
    if (job.rank == 0)
        vtk_end_frame(&s->series, (double)steps * scene_step_fs(scene));
    painter_free(painter);
}
