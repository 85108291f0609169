/* The work on one item, for each kernel that runs over a list and not over the grid. All back ends
 * share it. */
#ifndef FDTD_BACKENDS_LISTS_H
#define FDTD_BACKENDS_LISTS_H

#include "fdtd-app/backends/respond.h"

/* The thread of a place's first term adds all terms of that place, so that no two threads write one
 * value. */
CELL_FUNCTION void inject_term(const struct injection *work, int64_t n)
{
    const struct term *terms = work->terms;
    const int64_t place = terms[n].place;
    if (n > 0 && terms[n - 1].place == place)
        return;
    real value = ((real *)work->fields)[place];
    for (; n < work->count && terms[n].place == place; n++)
        value += (real)(terms[n].weight * work->drive[terms[n].line]);
    ((real *)work->fields)[place] = value;
}

CELL_FUNCTION void gather_value(const struct gathering *work, int64_t n)
{
    ((real *)work->values)[n] = ((const real *)work->fields)[work->places[n]];
}

CELL_FUNCTION void transform_value(const struct transform *work, int64_t n)
{
    const real value = ((const real *)work->fields)[work->places[n]];
    const double *phasor = work->phasors + 2 * (n % 2);
    real *sum = (real *)work->sums + n;
    for (int f = 0; f < work->frequencies; f++, phasor += 4, sum += 2 * work->count) {
        const real real_part = sum[0] + value * (real)phasor[0];
        const real imaginary_part = sum[work->count] + value * (real)phasor[1];
        sum[0] = real_part;
        sum[work->count] = imaginary_part;
    }
}

CELL_FUNCTION void displace_value(const struct coupling *work, int64_t n)
{
    const real swept = ((const real *)work->fields)[work->places[n]] - ((real *)work->offsets)[n];
    ((real *)work->displacements)[n] = swept * ((const real *)work->permittivities)[n];
}

struct pole_sums {
    real current, polarization;
};

/* Steps the current and the polarization of each pole, which lie `stride` apart in `memory`. All
 * loads come before the first store, so that a GPU can wait for all of them at once. */
CELL_FUNCTION struct pole_sums step_poles(int poles, const real *factors, real *memory,
                                          int64_t stride, real e)
{
    struct pole_sums sums = {0, 0};
    real currents[POLES_MAX];
    real polarizations[POLES_MAX];
    for (int pole = 0; pole < POLES_MAX; pole++) {
        currents[pole] = pole < poles ? memory[2 * stride * pole] : 0;
        polarizations[pole] = pole < poles ? memory[2 * stride * pole + stride] : 0;
    }
    for (int pole = 0; pole < POLES_MAX; pole++, factors += 3, memory += 2 * stride) {
        if (pole == poles)
            break;
        const real before = polarizations[pole];
        const real current = factors[0] * currents[pole] + (factors[1] * e - factors[2] * before);
        memory[0] = current;
        memory[stride] = before + current;
        sums.current += current;
        sums.polarization += before + current;
    }
    return sums;
}

/* E drives no current in a mixture or in a plain material, so most of a box may be skipped. */
CELL_FUNCTION void polarize_value(const struct polarizing *work, int64_t n)
{
    const struct media *media = &work->media;
    const struct cells *box = &media->pole_box;
    const int row = (int)(n / box->size[X]);
    const int i = box->low[X] + (int)(n % box->size[X]);
    const int j = box->low[Y] + row % box->size[Y];
    const int k = box->low[Z] + row / box->size[Y] % box->size[Z];
    const int axis = row / box->size[Y] / box->size[Z];
    const int medium =
        media->numbers[axis * volume_of(&media->box) + place_in(&media->box, i, j, k)];
    if (medium >= MATERIALS_MAX)
        return;
    const real *factors = (const real *)media->pole_factors + (ptrdiff_t)3 * media->poles * medium;
    real drive = 0;
    for (int pole = 0; pole < media->poles; pole++)
        drive += factors[3 * pole + 1];
    if (drive == 0)
        return;
    const real *plane = axis == Z ? (const real *)work->z + k * work->plane
                                  : (const real *)work->xy + (2 * k + axis) * work->plane;
    ((real *)media->currents)[n] = step_poles(media->poles, factors, (real *)work->pole_memory + n,
                                              work->count, plane[j * work->pitch + i])
                                       .current;
}

/* The poles are driven by the filter's last output. */
CELL_FUNCTION void filter_value(const struct filtering *work, int64_t n)
{
    const struct filter *filter = work->filters + n;
    const real *factors =
        (const real *)work->pole_factors + (ptrdiff_t)3 * work->poles * filter->material;
    const real sum = step_poles(work->poles, factors, (real *)work->pole_memory + n, work->count,
                                ((real *)work->outputs)[n])
                         .polarization;
    const real d = ((const real *)work->displacements)[filter->input];
    ((real *)work->outputs)[n] = (d - (real)filter->pole_weight * sum) * (real)filter->inverse;
}

CELL_FUNCTION void couple_value(const struct coupling *work, int64_t n)
{
    const real *weights = (const real *)work->weights;
    real offset = 0;
    for (int64_t term = n; term < work->terms * work->count; term += work->count)
        offset += weights[term] * ((const real *)work->signals)[work->inputs[term]];
    ((real *)work->fields)[work->places[n]] += offset - ((real *)work->offsets)[n];
    ((real *)work->offsets)[n] = offset;
}

/* The checksum is a sum of these hashes, so it does not depend on how the grid is divided among
 * ranks. */
CELL_FUNCTION uint64_t hash_value(uint64_t place, double value)
{
    union {
        double value;
        uint64_t bits;
    } same = {value};
    uint64_t hash = (place * UINT64_C(0x9e3779b97f4a7c15)) ^ (value == 0 ? 0 : same.bits); /* -0 */
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

CELL_FUNCTION void digest_column(const struct digest *work, int64_t n)
{
    const int64_t i = n % work->size[X];
    const int64_t k = n / work->size[X];
    const int64_t plane = (int64_t)work->pitch * work->size[Y];
    struct column_digest sums = {0, 0};
    for (int part = 0; part < 6; part++) {
        const real *xy = (const real *)(part < 3 ? work->xy[MAGNETIC] : work->xy[ELECTRIC]);
        const real *z = (const real *)(part < 3 ? work->z[MAGNETIC] : work->z[ELECTRIC]);
        const real *column = (part % 3 == Z ? z + k * plane : xy + (2 * k + part % 3) * plane) + i;
        const uint64_t first =
            (((k + work->z_offset) * 6 + part) * work->size[X] + i) * work->size[Y];
        for (int j = 0; j < work->size[Y]; j++) {
            const double value = column[j * work->pitch];
            sums.checksum += hash_value(first + j, value);
            sums.squares += value * value;
        }
    }
    work->columns[n] = sums;
}

#endif
