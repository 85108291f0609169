/* The update of one Yee cell, shared by the C, OpenACC and CUDA back ends.
 *
 * Lengths are in cells, and E and H have the same scale. A field is an array [k][j][i] with i
 * fastest and a ghost plane at either end. Tangential E is 0 on the walls at index 0. Those zeros
 * also serve as the walls at index n, because a step past the end of a row or plane lands on them.
 */
#ifndef FDTD_YEE_H
#define FDTD_YEE_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __CUDACC__
#define CELL_FUNCTION __device__ __forceinline__
#else
#define CELL_FUNCTION static inline __attribute__((always_inline))
#endif

#define COURANT 0.5F /* c dt / dx; the limit in 3D is 1 / sqrt(3) */

/* Everything that a half step needs. The pointers are in the back end's memory. */
struct half_step {
    float *x, *y, *z;                      /* the field that changes */
    const float *from_x, *from_y, *from_z; /* the field whose curl changes it */
    float *psi_xy, *psi_xz;                /* CPML memory: psi_xy belongs to d(from_y)/dx */
    float *psi_yx, *psi_yz;
    float *psi_zx, *psi_zy;
    const float *decay, *gain; /* CPML coefficients along any axis */
    ptrdiff_t source_cell;     /* or -1 */
    float source;
    int n, pitch;
    int layers;   /* of CPML on each side */
    int z_offset; /* the global index of plane 0 */
    int k_begin, k_end;
    bool is_electric;
};

/* The index within an axis's two absorbing layers, or -1 between them. */
CELL_FUNCTION int layer_of(const struct half_step *s, int at)
{
    if (at < s->layers)
        return at;
    return at >= s->n - s->layers ? at - s->n + 2 * s->layers : -1;
}

CELL_FUNCTION float absorb(const struct half_step *s, float *psi, int at, float difference)
{
    float memory = s->decay[at] * *psi + s->gain[at] * difference;
    *psi = memory;
    return difference + memory;
}

/* H takes forward differences and E backward ones. Writing both as neighbour minus self gives the
 * two of Maxwell's curl equations the same sign. */
CELL_FUNCTION void update_cell(const struct half_step *s, bool is_electric, int i, int j, int k)
{
    const ptrdiff_t row = s->pitch;
    const ptrdiff_t plane = row * s->n;
    const ptrdiff_t cell = k * plane + j * row + i;
    const ptrdiff_t side = is_electric ? -1 : 1;
    const int global_k = s->z_offset + k;

    float dy_dx = s->from_y[cell + side] - s->from_y[cell];
    float dz_dx = s->from_z[cell + side] - s->from_z[cell];
    float dx_dy = s->from_x[cell + side * row] - s->from_x[cell];
    float dz_dy = s->from_z[cell + side * row] - s->from_z[cell];
    float dx_dz = s->from_x[cell + side * plane] - s->from_x[cell];
    float dy_dz = s->from_y[cell + side * plane] - s->from_y[cell];
    float x = s->x[cell];
    float y = s->y[cell];
    float z = s->z[cell];

    int layer = layer_of(s, i);
    if (layer >= 0) {
        ptrdiff_t at = ((ptrdiff_t)k * s->n + j) * 2 * s->layers + layer;
        dy_dx = absorb(s, s->psi_xy + at, i, dy_dx);
        dz_dx = absorb(s, s->psi_xz + at, i, dz_dx);
    }
    layer = layer_of(s, j);
    if (layer >= 0) {
        ptrdiff_t at = ((ptrdiff_t)k * 2 * s->layers + layer) * row + i;
        dx_dy = absorb(s, s->psi_yx + at, j, dx_dy);
        dz_dy = absorb(s, s->psi_yz + at, j, dz_dy);
    }
    layer = layer_of(s, global_k);
    if (layer >= 0) {
        ptrdiff_t at = layer * plane + j * row + i;
        dx_dz = absorb(s, s->psi_zx + at, global_k, dx_dz);
        dy_dz = absorb(s, s->psi_zy + at, global_k, dy_dz);
    }

    x -= COURANT * (dz_dy - dy_dz);
    y -= COURANT * (dx_dz - dz_dx);
    z -= COURANT * (dy_dx - dx_dy);
    if (is_electric) {
        x = j == 0 || global_k == 0 ? 0 : x;
        y = i == 0 || global_k == 0 ? 0 : y;
        z = i == 0 || j == 0 ? 0 : z;
        z = cell == s->source_cell ? z + s->source : z;
    }
    s->x[cell] = x;
    s->y[cell] = y;
    s->z[cell] = z;
}

#endif
