#include "fdtd-app/physics/damping.h"

#include <math.h>

#include "fdtd-app/physics/cpml.h"

#define LEVELS_MAX 12
#define DAMPING_MAX 3 /* at the wall, in plasma frequencies */

static bool reaches(const struct scene *scene, const struct object *object, enum axis axis,
                    enum side side)
{
    const double face = region_face(&object->bounds, axis, side);
    const int layers = scene_layers(scene, axis, side);
    return layers && (side == LOW ? face < layers : face > scene->size[axis] - layers);
}

/* An object that fills the whole width has no surface that runs along the axis. */
static bool fills_width(const struct scene *scene, const struct object *object, enum axis axis)
{
    bool fills = object->shape == BOX;
    for (int shift = 1; shift <= 2; shift++) {
        const enum axis across = axis_after(axis, shift);
        fills &= region_face(&object->bounds, across, LOW) <= 0 &&
                 region_face(&object->bounds, across, HIGH) >= scene->size[across];
    }
    return fills;
}

/* Marks the layers that a surface runs into. Returns a material with poles in such a layer, or
 * NULL. */
static const struct material *find_surfaces(struct damping *damping)
{
    const struct scene *scene = damping->scene;
    const struct material *at_risk = NULL;
    for (int face = 0; face < 6; face++) {
        const enum axis axis = face / 2;
        const enum side side = face % 2;
        const struct material *material = scene_material(scene, scene->background);
        EACH (const struct object, object, scene->objects) {
            if (!reaches(scene, object, axis, side))
                continue;
            damping->has_surface[axis][side] |= !fills_width(scene, object, axis);
            if (!material->pole_count)
                material = scene_material(scene, object->material);
        }
        if (damping->has_surface[axis][side] && material->pole_count)
            at_risk = material;
    }
    return at_risk;
}

const struct material *damping_material_at_risk(const struct scene *scene)
{
    return find_surfaces(&(struct damping){.scene = scene});
}

static struct material damped(struct material material, double depth)
{
    double strength = 0;
    for (int i = 0; i < material.pole_count; i++)
        strength += material.poles[i].strength;
    for (int i = 0; i < material.pole_count; i++)
        material.poles[i].damping += DAMPING_MAX * depth * sqrt(strength / material.permittivity);
    return material;
}

static void add_copies(struct damping *damping)
{
    const struct scene *scene = damping->scene;
    const int count = (int)scene->materials->len;
    int with_poles = 0;
    EACH (const struct material, material, scene->materials)
        with_poles += material->pole_count > 0;
    damping->levels = MIN(LEVELS_MAX, (MATERIALS_MAX - count) / MAX(with_poles, 1));
    if (!damping->levels)
        scene_refuse(
            scene, 0,
            "'damping' needs room for a copy of each material with poles; remove %d materials",
            with_poles + count - MATERIALS_MAX);
    for (int number = 0; number < count; number++) {
        if (!scene_material(scene, number)->pole_count)
            continue;
        damping->first_copy[number] = (int)damping->materials->len;
        for (int level = 1; level <= damping->levels; level++) {
            struct material copy =
                damped(*scene_material(scene, number), (double)level / damping->levels);
            g_array_append_val(damping->materials, copy);
        }
    }
}

struct damping damping_make(const struct scene *scene)
{
    struct damping damping = {scene,
                              .materials = g_array_new(FALSE, TRUE, sizeof(struct material))};
    g_array_append_vals(damping.materials, scene->materials->data, scene->materials->len);
    const struct material *at_risk = find_surfaces(&damping);
    if (at_risk && scene->is_damped)
        add_copies(&damping);
    if (at_risk && !scene->has_damping_key)
        scene_warn(scene, at_risk->line,
                   "a surface runs into an absorbing layer that holds '%s', where fields can grow; "
                   "set 'damping = yes' in [boundary] if they do, or else 'damping = no'",
                   at_risk->name);
    return damping;
}

void damping_free(struct damping *damping)
{
    g_array_unref(damping->materials);
}

static double depth_along(const struct damping *damping, enum axis axis, double position)
{
    const struct scene *scene = damping->scene;
    const enum side side = position < scene_layers(scene, axis, LOW) ? LOW : HIGH;
    return damping->has_surface[axis][side] ? cpml_depth(scene, axis, position) : 0;
}

void damp_row(const struct damping *damping, const double first[3], int count, uint16_t *media)
{
    const double least = fmax(depth_along(damping, Y, first[Y]), depth_along(damping, Z, first[Z]));
    for (int i = 0; i < count; i++) {
        if (media[i] >= MATERIALS_MAX || !damping->first_copy[media[i]])
            continue;
        const int level =
            (int)ceil(damping->levels * fmax(least, depth_along(damping, X, first[X] + i)));
        if (level)
            media[i] = damping->first_copy[media[i]] + level - 1;
    }
}
