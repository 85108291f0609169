#include "fdtd-app/physics/paint.h"

#include <math.h>

#define REACH 1.0    /* cells beyond its bounds in which an object can change a medium */
#define SUBSAMPLES 8 /* along each axis of a cell that several surfaces cross */
#define NUDGE 1e-6   /* decides points that lie on a surface */
#define MIXTURE_STEPS (MEDIA_MOST - MATERIALS_MOST - 1)

struct mixture {
    double mean, inverse_mean; /* of the permittivity */
    double normal[3];          /* of any length */
    bool is_plain;
};

static bool is_near(const struct object *object, enum axis axis, double position)
{
    return fabs(position - object->bounds.center[axis]) < object->bounds.half[axis] + REACH;
}

/* An object that crosses a periodic boundary comes back on the other side. */
static void add_with_images(struct painter *painter, struct object object)
{
    const struct scene *scene = painter->scene;
    for (enum axis axis = X; axis <= Z; axis++) {
        bool is_straight = object.shape == BOX || (object.shape == CYLINDER && axis == object.axis);
        if (scene_is_periodic(scene, axis) && is_straight &&
            2 * object.bounds.half[axis] > scene->size[axis] - NUDGE)
            object.bounds.half[axis] = INFINITY;
    }
    for (int image = 0; image < 27; image++) {
        struct object moved = object;
        bool is_seen = true;
        for (int axis = X, digits = image; axis <= Z; axis++, digits /= 3) {
            if (digits % 3 == 1)
                continue;
            moved.bounds.center[axis] += (digits % 3 - 1) * scene->size[axis];
            is_seen &= scene_is_periodic(scene, axis) && isfinite(object.bounds.half[axis]) &&
                       is_near(&moved, axis, digits % 3 ? scene->size[axis] : 0);
        }
        if (is_seen)
            g_array_append_val(painter->objects, moved);
    }
}

struct painter *painter_new(const struct scene *scene)
{
    struct painter *painter = g_new(struct painter, 1);
    *painter = (struct painter){scene,
                                g_array_new(FALSE, FALSE, sizeof(struct object)),
                                g_ptr_array_new(),
                                g_ptr_array_new(),
                                g_ptr_array_new(),
                                .plane_z = NAN,
                                .least = 1,
                                .most = 1};
    EACH (const struct object, object, scene->objects)
        add_with_images(painter, *object);
    EACH (const struct material, material, scene->materials) {
        painter->least = fmin(painter->least, 1 / material->permittivity);
        painter->most = fmax(painter->most, 1 / material->permittivity);
    }
    return painter;
}

void painter_free(struct painter *painter)
{
    g_array_unref(painter->objects);
    g_ptr_array_unref(painter->in_plane);
    g_ptr_array_unref(painter->in_row);
    g_ptr_array_unref(painter->in_cell);
    g_free(painter);
}

/* To the surface, and negative inside. Near an edge it is that to the nearer face's plane. */
static double distance_to(const struct object *object, const double point[3], double normal[3])
{
    double distance = -INFINITY;
    double radial[3] = {0};
    double radius = 0;
    for (enum axis axis = X; axis <= Z; axis++) {
        double offset = point[axis] + NUDGE - object->bounds.center[axis];
        if (object->shape == SPHERE || (object->shape == CYLINDER && axis != object->axis)) {
            radial[axis] = offset;
            radius = object->bounds.half[axis];
        } else if (fabs(offset) - object->bounds.half[axis] > distance) {
            distance = fabs(offset) - object->bounds.half[axis];
            for (enum axis along = X; along <= Z; along++)
                normal[along] = along == axis;
        }
    }
    double away =
        sqrt(radial[X] * radial[X] + radial[Y] * radial[Y] + radial[Z] * radial[Z]) - radius;
    if (object->shape == BOX || away <= distance)
        return distance;
    for (enum axis axis = X; axis <= Z; axis++)
        normal[axis] = radial[axis];
    return away;
}

/* `objects` are in the order from top to bottom. */
static int material_among(const GPtrArray *objects, const double point[3], int beneath)
{
    double normal[3];
    for (guint i = 0; i < objects->len; i++)
        if (distance_to(objects->pdata[i], point, normal) < 0)
            return ((const struct object *)objects->pdata[i])->material;
    return beneath;
}

static void mix_in(struct mixture *mixture, const struct material *material, double share)
{
    mixture->mean += share * material->permittivity;
    mixture->inverse_mean += share / material->permittivity;
    mixture->is_plain &= material_is_plain(material);
}

/* The normal is the direction in which the permittivity changes most from sample to sample. */
static struct mixture sample_cell(const struct painter *painter, const double point[3], int beneath)
{
    enum {
        N = SUBSAMPLES
    };
    const int strides[3] = {1, N, N * N};
    struct mixture mixture = {.is_plain = true};
    double seen[N * N * N];
    for (int n = 0; n < N * N * N; n++) {
        double sample[3];
        for (enum axis axis = X; axis <= Z; axis++)
            sample[axis] = point[axis] + (n / strides[axis] % N + 0.5) / N - 0.5;
        const struct material *material =
            scene_material(painter->scene, material_among(painter->in_cell, sample, beneath));
        mix_in(&mixture, material, 1.0 / (N * N * N));
        seen[n] = material->permittivity;
        for (enum axis axis = X; axis <= Z; axis++)
            if (n / strides[axis] % N)
                mixture.normal[axis] += fabs(seen[n] - seen[n - strides[axis]]);
    }
    return mixture;
}

/* E along an interface sees the mean permittivity, and E across it the harmonic mean. */
static int mixture_number(const struct painter *painter, const struct mixture *mixture,
                          enum axis axis)
{
    const double *n = mixture->normal;
    double length = n[X] * n[X] + n[Y] * n[Y] + n[Z] * n[Z];
    double across = length > 0 ? n[axis] * n[axis] / length : 0;
    double inverse = across * mixture->inverse_mean + (1 - across) / mixture->mean;
    double level = log(inverse / painter->least) / log(painter->most / painter->least);
    return MATERIALS_MOST + (int)lround(MIXTURE_STEPS * CLAMP(level, 0, 1));
}

double mixture_permittivity(const struct painter *painter, int medium)
{
    double level = (double)(medium - MATERIALS_MOST) / MIXTURE_STEPS;
    return 1 / (painter->least * pow(painter->most / painter->least, level));
}

static int medium_at(struct painter *painter, const double point[3], int axis)
{
    const struct scene *scene = painter->scene;
    struct mixture mixture = {.is_plain = true};
    int beneath = scene->background;
    double share = 0;
    g_ptr_array_set_size(painter->in_cell, 0);
    for (guint i = painter->in_row->len; i-- > 0;) {
        struct object *object = painter->in_row->pdata[i];
        double normal[3] = {0};
        double distance = is_near(object, X, point[X]) ? distance_to(object, point, normal) : REACH;
        if (distance < 2 * NUDGE - 0.5) {
            beneath = object->material;
            break;
        }
        if (distance < 0.5 - 2 * NUDGE) {
            g_ptr_array_add(painter->in_cell, object);
            share = 0.5 - distance;
            mixture =
                (struct mixture){.normal = {normal[X], normal[Y], normal[Z]}, .is_plain = true};
            mix_in(&mixture, scene_material(scene, object->material), share);
        }
    }
    const int material = material_among(painter->in_cell, point, beneath);
    if (painter->in_cell->len == 0 || axis == NO_MIXTURES)
        return material;
    mix_in(&mixture, scene_material(scene, beneath), 1 - share);
    if (painter->in_cell->len > 1)
        mixture = sample_cell(painter, point, beneath);
    bool is_mixed = mixture.mean * mixture.inverse_mean > 1 + 1e-12;
    return mixture.is_plain && is_mixed ? mixture_number(painter, &mixture, axis) : material;
}

void paint_row(struct painter *painter, const double first[3], int count, int axis, uint16_t *media)
{
    if (first[Z] != painter->plane_z) {
        painter->plane_z = first[Z];
        g_ptr_array_set_size(painter->in_plane, 0);
        EACH (struct object, object, painter->objects)
            if (is_near(object, Z, first[Z]))
                g_ptr_array_add(painter->in_plane, object);
    }
    g_ptr_array_set_size(painter->in_row, 0);
    for (guint i = 0; i < painter->in_plane->len; i++)
        if (is_near(painter->in_plane->pdata[i], Y, first[Y]))
            g_ptr_array_add(painter->in_row, painter->in_plane->pdata[i]);
    for (int i = 0; i < count; i++)
        media[i] = painter->in_row->len
                       ? medium_at(painter, (double[]){first[X] + i, first[Y], first[Z]}, axis)
                       : painter->scene->background;
}
