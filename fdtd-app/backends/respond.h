/* How a medium answers a curl: permittivity, conductivity and Drude-Lorentz poles. */
#ifndef FDTD_BACKENDS_RESPOND_H
#define FDTD_BACKENDS_RESPOND_H

#include "fdtd-app/backends/real.h"

typedef struct __attribute__((aligned(LANES * sizeof(uint16_t)))) {
    uint16_t at[LANES];
} media_pack;

/* The cell's index in a box, or -1 outside it. */
CELL_FUNCTION ptrdiff_t place_in(const struct cells *box, int i, int j, int k)
{
    const unsigned x = i - box->low[X];
    const unsigned y = j - box->low[Y];
    const unsigned z = k - box->low[Z];
    if (x >= (unsigned)box->size[X] || y >= (unsigned)box->size[Y] || z >= (unsigned)box->size[Z])
        return -1;
    return ((ptrdiff_t)z * box->size[Y] + y) * box->size[X] + x;
}

CELL_FUNCTION ptrdiff_t volume_of(const struct cells *box)
{
    return (ptrdiff_t)box->size[X] * box->size[Y] * box->size[Z];
}

/* Steps each pole's current and polarization, and returns the curl with the currents added. */
CELL_FUNCTION pack drive_poles(const struct media *media, enum axis axis, ptrdiff_t place,
                               media_pack medium, pack e, pack curl)
{
    const ptrdiff_t volume = volume_of(&media->pole_box);
    for (int pole = 0; pole < media->poles; pole++) {
        real *memory = (real *)media->pole_memory + (pole * 3 + axis) * 2 * volume + place;
        pack current = PACK_AT(memory);
        pack polarization = PACK_AT(memory + volume);
        EACH_LANE(l)
        {
            const int material = medium.at[l] < MATERIALS_MOST ? medium.at[l] : 0;
            const real *f =
                (const real *)media->pole_factors + 3 * (material * media->poles + pole);
            current.at[l] = f[0] * current.at[l] + (f[1] * e.at[l] - f[2] * polarization.at[l]);
            polarization.at[l] += current.at[l];
            curl.at[l] += current.at[l];
        }
        PACK_AT(memory) = current;
        PACK_AT(memory + volume) = polarization;
    }
    return curl;
}

/* The new value of one component. */
CELL_FUNCTION pack respond(const struct sweep *s, bool electric, bool has_media, enum axis axis,
                           int i, int j, int k, pack value, pack curl)
{
    const struct media *media = &s->media;
    ptrdiff_t place = electric && has_media ? place_in(&media->box, i, j, k) : -1;
    if (place < 0) {
        const real keep = electric ? (real)s->background[0] : 1;
        const real gain = (real)(electric ? s->background[1] : s->courant);
        EACH_LANE(l)
        value.at[l] = keep * value.at[l] - gain * curl.at[l];
        return value;
    }
    const media_pack medium =
        *(const media_pack *)(media->numbers + axis * volume_of(&media->box) + place);
    place = place_in(&media->pole_box, i, j, k);
    if (place >= 0)
        curl = drive_poles(media, axis, place, medium, value, curl);
    EACH_LANE(l)
    {
        const real *factors = (const real *)media->factors + 2 * medium.at[l];
        value.at[l] = factors[0] * value.at[l] - factors[1] * curl.at[l];
    }
    return value;
}

#endif
