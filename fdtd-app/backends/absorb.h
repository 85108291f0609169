/* The convolutional perfectly matched layer (CPML). In a layer, each derivative across the boundary
 * has a memory variable. */
#ifndef FDTD_BACKENDS_ABSORB_H
#define FDTD_BACKENDS_ABSORB_H

#include "fdtd-app/backends/real.h"

/* Returns the index of a position within the two layers of an axis, or -1 if it lies between
 * them. */
CELL_FUNCTION int layer_of(const struct layers *layers, int at)
{
    if (at < layers->low_end)
        return at;
    return at >= layers->high_begin ? at - layers->high_begin + layers->low_end : -1;
}

CELL_FUNCTION pack factors_at(const void *factors, enum axis axis, int at)
{
    const real *factor = (const real *)factors + at;
    return axis == X ? LOAD(factor) : pack_of(*factor);
}

/* Returns the index of a cell's memory variable for an axis. The cell must be in a layer of that
 * axis. */
CELL_FUNCTION ptrdiff_t memory_place(const struct sweep *s, enum axis axis, int i, int j, int k)
{
    const ptrdiff_t layer = layer_of(&s->layers[axis], axis == X ? i : axis == Y ? j : k);
    const ptrdiff_t rows = s->size[Y];
    const ptrdiff_t depth = s->layers[axis].depth;
    if (axis == X && LANES == 1 && s->has_x_slowest)
        return (layer * s->size[Z] + k) * rows + j;
    if (axis == X)
        return (k * rows + j) * depth + layer;
    return (axis == Y ? k * depth + layer : layer * rows + j) * s->pitch + i;
}

CELL_FUNCTION void absorb(const struct sweep *s, bool electric, enum axis axis, int i, int j, int k,
                          pack *first, pack *second)
{
    const struct layers *layers = &s->layers[axis];
    const int at = axis == X ? i : axis == Y ? j : k;
    if (layer_of(layers, at) < 0)
        return;
    const pack decay = factors_at(layers->decay[electric], axis, at);
    const pack gain = factors_at(layers->gain[electric], axis, at);
    real *first_memory = (real *)layers->memory[electric][0] + memory_place(s, axis, i, j, k);
    real *second_memory = (real *)layers->memory[electric][1] + memory_place(s, axis, i, j, k);
    const pack a = plus(times(decay, LOAD(first_memory)), times(gain, *first));
    const pack b = plus(times(decay, LOAD(second_memory)), times(gain, *second));
    *first = plus(*first, a);
    *second = plus(*second, b);
    STORE(first_memory, a);
    STORE(second_memory, b);
}

#endif
