#include "fdtd-app/physics/cpml.h"

#include <math.h>
#include <stdlib.h>

#define GRADING 3
#define SIGMA_MAX (0.8 * (GRADING + 1))
#define SHIFT_SHARE 0.1 /* of the lowest frequency; it keeps slow fields from building up */

/* Computes the extent of an axis's layers, in the slab's own indices. Along x they are rounded to
 * whole packs; the cells that this adds have a gain of 0. */
static struct layers outline(const struct slab *slab, enum axis axis)
{
    const struct scene *scene = slab->scene;
    const int offset = axis == Z ? slab->z_offset : 0;
    const int multiple = axis == X ? PACK_CELLS : 1;
    const int end = round_up(slab->sweep.size[axis], multiple);
    const int high = scene_layers(scene, axis, HIGH);
    struct layers layers = {
        .low_end = round_up(CLAMP(scene_layers(scene, axis, LOW) - offset, 0, end), multiple),
        .high_begin = high ? (scene->size[axis] - high - offset) / multiple * multiple : end};
    layers.high_begin = CLAMP(layers.high_begin, layers.low_end, end);
    layers.depth = layers.low_end + end - layers.high_begin;
    return layers;
}

static size_t memory_values(const struct slab *slab, enum axis axis)
{
    size_t sizes[3] = {slab->sweep.pitch, slab->sweep.size[Y], slab->planes};
    sizes[axis] = outline(slab, axis).depth;
    return sizes[X] * sizes[Y] * sizes[Z];
}

double cpml_bytes(const struct slab *slab)
{
    size_t values = memory_values(slab, X) + memory_values(slab, Y) + memory_values(slab, Z);
    return 4.0 * (double)(values * machine.real_bytes);
}

double cpml_depth(const struct scene *scene, enum axis axis, double position)
{
    double low = scene_layers(scene, axis, LOW) - position;
    double high = position - (scene->size[axis] - scene_layers(scene, axis, HIGH));
    return position < scene->size[axis] ? fmax(fmax(low, high), 0) / scene->layers : 0;
}

static void set_factors(const struct slab *slab, enum field field, enum axis axis,
                        struct layers *layers)
{
    const struct scene *scene = slab->scene;
    const int count = round_up(slab->sweep.size[axis], PACK_CELLS);
    double lowest = 1;
    EACH (const struct source, source, scene->sources)
        lowest = fmin(lowest, source->band.low);
    double *factors = job_allocate(2 * (size_t)count, sizeof(double));
    for (int at = 0; at < count; at++) {
        double position = at + (axis == Z ? slab->z_offset : 0) + (field == MAGNETIC ? 0.5 : 0);
        double depth = cpml_depth(scene, axis, position);
        double sigma = SIGMA_MAX / scene_background_index(scene) * pow(depth, GRADING);
        double shift = SHIFT_SHARE * lowest * (1 - depth);
        factors[at] = exp(-(sigma + shift) * scene->courant);
        factors[count + at] = sigma / (sigma + shift) * (factors[at] - 1);
    }
    const struct array *array = device_copy_of_reals(factors, 2 * (size_t)count);
    layers->decay[field] = array->device;
    layers->gain[field] = real_address(array, count);
    free(factors);
}

void cpml_allocate(struct slab *slab)
{
    for (enum axis axis = X; axis <= Z; axis++) {
        struct layers *layers = &slab->sweep.layers[axis];
        *layers = outline(slab, axis);
        if (!layers->depth)
            continue;
        const size_t values = memory_values(slab, axis);
        const struct array *memory = device_new(4 * values * machine.real_bytes);
        for (enum field field = MAGNETIC; field <= ELECTRIC; field++) {
            layers->memory[field][0] = real_address(memory, 2 * values * field);
            layers->memory[field][1] = real_address(memory, 2 * values * field + values);
            set_factors(slab, field, axis, layers);
        }
    }
}
