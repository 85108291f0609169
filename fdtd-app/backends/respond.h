/* Applies a curl to a field in a medium with permittivity, conductivity and Drude-Lorentz poles. */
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

/* Each medium has `count` factors. Returns the factor number `which` of each lane's medium. */
CELL_FUNCTION pack factor_of(const void *factors, media_pack medium, int count, int which)
{
    pack factor = {{0}};
    EACH_LANE (l)
        factor.at[l] = ((const real *)factors)[medium.at[l] * count + which];
    return factor;
}

/* Steps each pole's current and polarization, and returns the curl with the currents added. */
CELL_FUNCTION pack drive_poles(const struct media *media, enum axis axis, ptrdiff_t place,
                               media_pack medium, pack e, pack curl)
{
    const ptrdiff_t volume = volume_of(&media->pole_box);
    EACH_LANE (l)
        medium.at[l] = medium.at[l] < MATERIALS_MAX ? medium.at[l] : 0;
    for (int pole = 0; pole < media->poles; pole++) {
        real *memory = (real *)media->pole_memory + (pole * 3 + axis) * 2 * volume + place;
        const pack keep = factor_of(media->pole_factors, medium, 3 * media->poles, 3 * pole);
        const pack drive = factor_of(media->pole_factors, medium, 3 * media->poles, 3 * pole + 1);
        const pack spring = factor_of(media->pole_factors, medium, 3 * media->poles, 3 * pole + 2);
        const pack polarization = LOAD(memory + volume);
        const pack force = minus(times(drive, e), times(spring, polarization));
        const pack current = plus(times(keep, LOAD(memory)), force);
        STORE(memory, current);
        STORE(memory + volume, plus(polarization, current));
        curl = plus(curl, current);
    }
    return curl;
}

/* The new value of one component. */
CELL_FUNCTION pack respond(const struct sweep *s, bool electric, bool has_media, enum axis axis,
                           int i, int j, int k, pack value, pack curl)
{
    const struct media *media = &s->media;
    if (!electric)
        return minus(value, times(pack_of((real)s->courant), curl));
    pack keep = pack_of((real)s->background[0]);
    pack gain = pack_of((real)s->background[1]);
    ptrdiff_t place = has_media ? place_in(&media->box, i, j, k) : -1;
    if (place >= 0) {
        const media_pack medium =
            *(const media_pack *)(media->numbers + axis * volume_of(&media->box) + place);
        keep = factor_of(media->factors, medium, 2, 0);
        gain = factor_of(media->factors, medium, 2, 1);
        place = place_in(&media->pole_box, i, j, k);
        if (place >= 0)
            curl = drive_poles(media, axis, place, medium, value, curl);
    }
    return minus(times(keep, value), times(gain, curl));
}

#endif
