/* The Yee grid's geometry, which every part of the solver shares.
 *
 * Lengths are in cells and light has speed 1, so a step lasts `courant`. E and H have the same
 * scale. Cell (i, j, k) owns Ex at (i + 1/2, j, k) and Hx at (i, j + 1/2, k + 1/2), and likewise
 * for y and z. After s steps E is at time s, and H half a step earlier. */
#ifndef FDTD_BASE_GRID_H
#define FDTD_BASE_GRID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MATERIALS_MAX 256 /* media from this number on are mixtures, and have no poles */
#define POLES_MAX 8       /* of one material */

enum field {
    MAGNETIC,
    ELECTRIC
};

enum axis {
    X,
    Y,
    Z
};

enum side {
    LOW,
    HIGH
};

struct component {
    enum field field;
    enum axis axis;
};

struct planes { /* a range of z planes, counted within a rank's slab */
    int begin, end;
};

struct cells { /* a box of cells */
    int low[3], size[3];
};

/* Returns the axis that comes `shift` places later in the cycle x, y, z. */
static inline enum axis axis_after(enum axis axis, int shift)
{
    return (enum axis)((axis + shift) % 3);
}

/* Returns the position of a component in its cell along an axis, which is 0 or 0.5. */
static inline double stagger(struct component component, enum axis along)
{
    return (component.axis == along) == (component.field == ELECTRIC) ? 0.5 : 0;
}

static inline size_t cells_count(const struct cells *box)
{
    return (size_t)box->size[X] * (size_t)box->size[Y] * (size_t)box->size[Z];
}

#endif
