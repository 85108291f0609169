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

/* Each medium has two factors. Returns the factor number `which` of each lane's medium. */
CELL_FUNCTION pack factor_of(const void *factors, media_pack medium, int which)
{
    pack factor = {{0}};
    EACH_LANE (l)
        factor.at[l] = ((const real *)factors)[medium.at[l] * 2 + which];
    return factor;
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
        keep = factor_of(media->factors, medium, 0);
        gain = factor_of(media->factors, medium, 1);
        place = place_in(&media->pole_box, i, j, k);
        if (place >= 0)
            curl = plus(curl, LOAD((const real *)media->currents +
                                   axis * volume_of(&media->pole_box) + place));
    }
    return minus(times(keep, value), times(gain, curl));
}

#endif
