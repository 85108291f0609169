/* The convolutional perfectly matched layer: in it, each slope across the face gets a memory. */
#ifndef FDTD_BACKENDS_ABSORB_H
#define FDTD_BACKENDS_ABSORB_H

#include "fdtd-app/backends/real.h"

/* The index within an axis's two layers, or -1 between them. */
CELL_FUNCTION int layer_of(const struct layers *layers, int at)
{
    if (at < layers->low_end)
        return at;
    return at >= layers->high_begin ? at - layers->high_begin + layers->low_end : -1;
}

CELL_FUNCTION pack factors_at(const void *factors, enum axis axis, int at)
{
    const real *factor = (const real *)factors + at;
    return axis == X ? PACK_AT(factor) : pack_of(*factor);
}

CELL_FUNCTION void stretch(const struct sweep *s, bool electric, enum axis axis, int at,
                           ptrdiff_t place, pack *first, pack *second)
{
    const struct layers *layers = &s->layers[axis];
    const pack decay = factors_at(layers->decay[electric], axis, at);
    const pack gain = factors_at(layers->gain[electric], axis, at);
    real *first_memory = (real *)layers->memory[electric][0] + place;
    real *second_memory = (real *)layers->memory[electric][1] + place;
    const pack a = plus(times(decay, PACK_AT(first_memory)), times(gain, *first));
    const pack b = plus(times(decay, PACK_AT(second_memory)), times(gain, *second));
    *first = plus(*first, a);
    *second = plus(*second, b);
    PACK_AT(first_memory) = a;
    PACK_AT(second_memory) = b;
}

CELL_FUNCTION void absorb(const struct sweep *s, bool electric, int i, int j, int k,
                          struct slopes *d)
{
    const ptrdiff_t rows = s->size[Y];
    ptrdiff_t layer = layer_of(&s->layers[X], i);
    if (layer >= 0) {
        ptrdiff_t place = LANES == 1 && s->has_x_slowest
                              ? (layer * s->size[Z] + k) * rows + j
                              : (k * rows + j) * s->layers[X].depth + layer;
        stretch(s, electric, X, i, place, &d->dy_dx, &d->dz_dx);
    }
    layer = layer_of(&s->layers[Y], j);
    if (layer >= 0) {
        ptrdiff_t place = ((ptrdiff_t)k * s->layers[Y].depth + layer) * s->pitch + i;
        stretch(s, electric, Y, j, place, &d->dx_dy, &d->dz_dy);
    }
    layer = layer_of(&s->layers[Z], k);
    if (layer >= 0)
        stretch(s, electric, Z, k, (layer * rows + j) * s->pitch + i, &d->dx_dz, &d->dy_dz);
}

#endif
