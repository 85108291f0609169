/* Updates LANES neighbouring Yee cells. All back ends share this code.
 *
 * Every axis is periodic here. A conducting wall is a plane of zero tangential E at index 0, and so
 * also follows the last cell. Along z the ghost planes provide the neighbours. */
#ifndef FDTD_BACKENDS_YEE_H
#define FDTD_BACKENDS_YEE_H

#include "fdtd-app/backends/absorb.h"
#include "fdtd-app/backends/respond.h"

struct pointers {
    real *x, *y, *z;
};

CELL_FUNCTION ptrdiff_t plane_of(const struct sweep *s)
{
    return (ptrdiff_t)s->pitch * s->size[Y];
}

CELL_FUNCTION struct pointers pointers_to(const struct sweep *s, bool electric, int i, int j, int k)
{
    const ptrdiff_t plane = plane_of(s);
    const ptrdiff_t cell = k * plane + j * s->pitch + i;
    real *x = (real *)s->xy[electric] + cell + k * plane;
    return (struct pointers){x, x + plane, (real *)s->z[electric] + cell};
}

/* Returns the offset from an index to its neighbour, on a periodic axis. */
CELL_FUNCTION int step_from(bool electric, int at, int size)
{
    if (electric)
        return at == 0 ? size - 1 : -1;
    return at == size - 1 ? -at : 1;
}

CELL_FUNCTION ptrdiff_t z_step(const struct sweep *s, bool electric, int k)
{
    return 2 * plane_of(s) * (s->wraps_z ? step_from(electric, k, s->size[Z]) : electric ? -1 : 1);
}

CELL_FUNCTION pack x_slope(const struct sweep *s, bool electric, const real *from, pack here, int i)
{
    const int left = s->size[X] - i; /* in the row */
    const int to_next = left > LANES ? LANES : -i;
    const real beyond = from[electric ? step_from(true, i, s->size[X]) : to_next];
    pack next = here;
    EACH_LANE (l) {
        const int lane = l + (electric ? -1 : 1);
        next.at[l] = lane < 0 || lane == LANES ? beyond : here.at[(lane + LANES) % LANES];
    }
    if (!electric && left < LANES)
        EACH_LANE (l)
            next.at[l] = l == left - 1 ? beyond : next.at[l];
    return minus(next, here);
}

/* Returns the differences of the other field, whose curl changes this field. */
CELL_FUNCTION struct slopes slopes_at(const struct sweep *s, bool electric, int i, int j, int k)
{
    const struct pointers from = pointers_to(s, !electric, i, j, k);
    const int row = step_from(electric, j, s->size[Y]) * s->pitch;
    const ptrdiff_t plane = z_step(s, electric, k);
    const pack x = LOAD(from.x);
    const pack y = LOAD(from.y);
    const pack z = LOAD(from.z);
    struct slopes d;
    d.dy_dx = x_slope(s, electric, from.y, y, i);
    d.dz_dx = x_slope(s, electric, from.z, z, i);
    d.dx_dy = minus(LOAD(from.x + row), x);
    d.dz_dy = minus(LOAD(from.z + row), z);
    d.dx_dz = minus(LOAD(from.x + plane), x);
    d.dy_dz = minus(LOAD(from.y + plane), y);
    return d;
}

/* Tangential E is 0 on a conductor, and all components are 0 in the padding at the end of a row. */
CELL_FUNCTION void clear_walls(const struct sweep *s, bool electric, int i, int j, int k, pack *x,
                               pack *y, pack *z)
{
    const bool y_wall = electric && j == 0 && s->has_wall[Y];
    const bool z_wall = electric && k == 0 && s->has_wall[Z];
    EACH_LANE (l) {
        const bool x_wall = electric && l == 0 && i == 0 && s->has_wall[X];
        const bool is_padding = l > 0 && i + l >= s->size[X];
        x->at[l] = is_padding || y_wall || z_wall ? 0 : x->at[l];
        y->at[l] = is_padding || x_wall || z_wall ? 0 : y->at[l];
        z->at[l] = is_padding || x_wall || y_wall ? 0 : z->at[l];
    }
}

CELL_FUNCTION void advance(const struct sweep *s, bool electric, bool has_media, int i, int j,
                           int k, struct slopes d)
{
    const struct pointers own = pointers_to(s, electric, i, j, k);
    pack x = LOAD(own.x);
    pack y = LOAD(own.y);
    pack z = LOAD(own.z);
    absorb(s, electric, X, i, j, k, &d.dy_dx, &d.dz_dx);
    absorb(s, electric, Y, i, j, k, &d.dx_dy, &d.dz_dy);
    absorb(s, electric, Z, i, j, k, &d.dx_dz, &d.dy_dz);
    x = respond(s, electric, has_media, X, i, j, k, x, minus(d.dz_dy, d.dy_dz));
    y = respond(s, electric, has_media, Y, i, j, k, y, minus(d.dx_dz, d.dz_dx));
    z = respond(s, electric, has_media, Z, i, j, k, z, minus(d.dy_dx, d.dx_dy));

    if ((electric && (i == 0 || j == 0 || k == 0)) || (LANES > 1 && i + LANES > s->size[X]))
        clear_walls(s, electric, i, j, k, &x, &y, &z);
    STORE(own.x, x);
    STORE(own.y, y);
    STORE(own.z, z);
}

/* `electric` and `has_media` should be constants, so that the other cases are compiled away. */
CELL_FUNCTION void update_cells(const struct sweep *s, bool electric, bool has_media, int i, int j,
                                int k)
{
    advance(s, electric, has_media, i, j, k, slopes_at(s, electric, i, j, k));
}

#endif
