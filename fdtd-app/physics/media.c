#include "fdtd-app/physics/media.h"

#include <math.h>
#include <stdlib.h>

#include "fdtd-app/physics/damping.h"
#include "fdtd-app/physics/paint.h"

/* Returns the box around all objects in this slab, or around those with poles. It is empty if there
 * are none. */
static struct cells bounding_box(const struct slab *slab, bool only_poles)
{
    const struct scene *scene = slab->scene;
    const int offsets[3] = {0, 0, slab->z_offset};
    const bool is_everywhere = scene_material(scene, scene->background)->pole_count > 0;
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    EACH (const struct object, object, scene->objects) {
        if (only_poles && !scene_material(scene, object->material)->pole_count)
            continue;
        for (enum axis axis = X; axis <= Z; axis++) {
            low[axis] = fmin(low[axis], region_face(&object->bounds, axis, LOW) - 1);
            high[axis] = fmax(high[axis], region_face(&object->bounds, axis, HIGH) + 2);
        }
    }
    struct cells box;
    for (enum axis axis = X; axis <= Z; axis++) {
        const int multiple = axis == X ? PACK_CELLS : 1;
        const int size = slab->sweep.size[axis];
        bool is_whole = is_everywhere || (scene_is_periodic(scene, axis) &&
                                          (low[axis] < 0 || high[axis] > scene->size[axis]));
        int begin = is_whole ? 0 : (int)CLAMP(low[axis] - offsets[axis], 0, size);
        int end = is_whole ? size : (int)CLAMP(high[axis] - offsets[axis], 0, size);
        if (end <= begin)
            return (struct cells){0};
        box.low[axis] = begin / multiple * multiple;
        box.size[axis] = round_up(end, multiple) - box.low[axis];
    }
    return box;
}

static struct media outline(const struct slab *slab)
{
    const struct scene *scene = slab->scene;
    struct media media = {.box = bounding_box(slab, false),
                          .pole_box = bounding_box(slab, true),
                          .poles = scene_material(scene, scene->background)->pole_count};
    EACH (const struct object, object, scene->objects)
        media.poles = MAX(media.poles, scene_material(scene, object->material)->pole_count);
    return media;
}

static size_t number_bytes(const struct media *media)
{
    return 3 * cells_count(&media->box) * sizeof(uint16_t);
}

static size_t current_bytes(const struct media *media)
{
    return 3 * cells_count(&media->pole_box) * machine.real_bytes;
}

static size_t pole_bytes(const struct media *media)
{
    return 2 * (size_t)media->poles * current_bytes(media);
}

double media_bytes(const struct slab *slab)
{
    struct media media = outline(slab);
    return (double)number_bytes(&media) + (double)current_bytes(&media) +
           (double)pole_bytes(&media);
}

/* The conduction current is taken midway between the old E and the new. */
static double *medium_factors(const struct painter *painter, const GArray *materials)
{
    const struct scene *scene = painter->scene;
    double *factors = job_allocate(2 * (size_t)MEDIA_MAX, sizeof(double));
    double *next = factors;
    EACH (const struct material, material, materials) {
        double loss = material->conductivity * scene->courant / (2 * material->permittivity);
        *next++ = material->is_conductor ? 0 : (1 - loss) / (1 + loss);
        *next++ = material->is_conductor ? 0 : scene->courant / material->permittivity / (1 + loss);
    }
    next = factors + 2 * (size_t)MATERIALS_MAX;
    for (int medium = MATERIALS_MAX; scene->objects->len && medium < MEDIA_MAX; medium++) {
        *next++ = 1;
        *next++ = scene->courant / mixture_permittivity(painter, medium);
    }
    return factors;
}

/* A pole's current J lies midway between two E's: dJ/dt = strength E - resonance^2 P - damping J.
 * The kernels keep P / courant, which grows by J in a step. */
static const void *upload_pole_factors(const struct scene *scene, const GArray *materials,
                                       int poles)
{
    const double dt = scene->courant;
    const size_t count = 3 * (size_t)poles * materials->len;
    g_autofree double *factors = job_allocate(count, sizeof(double));
    double *next = factors;
    EACH (const struct material, material, materials) {
        for (const struct pole *pole = material->poles; pole < material->poles + poles; pole++) {
            double loss = pole->damping * dt / 2;
            *next++ = (1 - loss) / (1 + loss);
            *next++ = pole->strength * dt / (1 + loss);
            *next++ = pow(pole->resonance * dt, 2) / (1 + loss);
        }
    }
    return device_copy_of_reals(factors, count)->device;
}

static void paint_box(struct painter *painter, const struct damping *damping,
                      const struct slab *slab, uint16_t *numbers)
{
    const struct cells *box = &slab->sweep.media.box;
    for (enum axis axis = X; axis <= Z; axis++) {
        for (int k = 0; k < box->size[Z]; k++) {
            for (int j = 0; j < box->size[Y]; j++, numbers += box->size[X]) {
                double first[3] = {box->low[X], box->low[Y] + j, slab->z_offset + box->low[Z] + k};
                first[axis] += 0.5;
                paint_row(painter, first, box->size[X],
                          slab->scene->is_smoothed ? (int)axis : NO_MIXTURES, numbers);
                damp_row(damping, first, box->size[X], numbers);
            }
        }
    }
}

struct media_map media_paint(struct slab *slab)
{
    struct painter *painter = painter_new(slab->scene);
    struct damping damping = damping_make(slab->scene);
    struct media *media = &slab->sweep.media;
    struct media_map map = {slab, NULL, medium_factors(painter, damping.materials)};
    *media = outline(slab);
    slab->sweep.background[0] = map.factors[2 * (size_t)slab->scene->background];
    slab->sweep.background[1] = media_gain(&map, slab->scene->background);
    if (number_bytes(media)) {
        map.numbers = job_allocate(number_bytes(media), 1);
        paint_box(painter, &damping, slab, map.numbers);
    }
    if (media->poles)
        media->pole_factors = upload_pole_factors(slab->scene, damping.materials, media->poles);
    damping_free(&damping);
    painter_free(painter);
    return map;
}

void media_upload(struct slab *slab, const struct media_map *map)
{
    struct media *media = &slab->sweep.media;
    if (number_bytes(media)) {
        media->numbers =
            (const uint16_t *)device_copy_of(map->numbers, number_bytes(media))->device;
        media->factors = device_copy_of_reals(map->factors, 2 * (size_t)MEDIA_MAX)->device;
    }
    if (!pole_bytes(media))
        return;
    media->currents = device_new(current_bytes(media))->device;
    slab->polarizing = (struct polarizing){*media,
                                           slab->sweep.xy[ELECTRIC],
                                           slab->sweep.z[ELECTRIC],
                                           slab->sweep.pitch,
                                           (int64_t)slab->plane,
                                           device_new(pole_bytes(media))->device,
                                           3 * (int64_t)cells_count(&media->pole_box)};
}

void media_map_free(struct media_map *map)
{
    free(map->numbers);
    free(map->factors);
}

/* Returns NULL outside the box of the media. */
static uint16_t *number_at(const struct media_map *map, enum axis axis, const int cell[3])
{
    const struct cells *box = &map->slab->sweep.media.box;
    size_t place = axis;
    for (int along = Z; along >= X; along--) {
        int at = cell[along] - box->low[along] - (along == Z ? map->slab->z_offset : 0);
        if (at < 0 || at >= box->size[along])
            return NULL;
        place = place * (size_t)box->size[along] + (size_t)at;
    }
    return map->numbers + place;
}

int media_at(const struct media_map *map, enum axis axis, const int cell[3])
{
    const uint16_t *number = number_at(map, axis, cell);
    return number ? *number : map->slab->scene->background;
}

void media_replace(struct media_map *map, enum axis axis, const int cell[3], int medium)
{
    uint16_t *number = number_at(map, axis, cell);
    g_assert(number);
    *number = (uint16_t)medium;
}

double media_gain(const struct media_map *map, int medium)
{
    return map->factors[2 * (size_t)medium + 1];
}
