/* The arguments of the kernels. Pointers are in the back end's memory. A `void *` points to floats
 * or to doubles, by the run's precision. */
#ifndef FDTD_BACKENDS_WORK_H
#define FDTD_BACKENDS_WORK_H

#include "fdtd-app/base/grid.h"

#define PACK_CELLS 4 /* rows, layers and boxes of media are aligned to this many cells in x */

/* The CPML of one axis. It covers the cells before `low_end`, and the cells from `high_begin`
 * on. */
struct layers {
    int low_end, high_begin, depth;
    const void *decay[2], *gain[2]; /* by field, for each index along the axis */
    void *memory[2][2];             /* by field, for the two derivatives along the axis */
};

/* The media of the cells that differ from the background. */
struct media {
    struct cells box;
    const uint16_t *numbers; /* [axis][k][j][i] in the box */
    const void *factors;     /* [medium]: of the old E, and of the curl */

    struct cells pole_box;
    int poles;
    const void *pole_factors; /* [material][pole]: of the old current, of E, of the polarization */
    void *currents;           /* [axis][k][j][i] in their box: the sum over all poles */
};

/* Steps the poles with the E of the last step, and adds up their currents. */
struct polarizing {
    struct media media;
    const void *xy, *z; /* of E, as in struct sweep */
    int64_t pitch, plane;
    void *pole_memory; /* [pole][current, polarization][axis][k][j][i] in the box of the poles */
    int64_t count;
};

/* One rank's slab, as the kernels see it. A plane is an array [j][i] with rows of `pitch` values.
 * The planes of a field's x and y components alternate, so that a halo is contiguous. They have a
 * ghost plane at each end. */
struct sweep {
    void *xy[2], *z[2]; /* by field: plane 0 */
    int size[3], pitch;
    bool has_wall[3];   /* a conductor at index 0, which also stands for the one after the last */
    bool wraps_z;       /* the slab is its own neighbour, and needs no ghost planes */
    bool has_x_slowest; /* in the memory of the x layers */
    double courant, background[2]; /* the factors of the background medium */
    struct layers layers[3];
    struct media media;
};

/* A source term adds weight * drive[line] to a field value. */
struct term {
    int64_t place; /* an index into the fields */
    int64_t line;
    double weight;
};

struct injection {
    void *fields;
    const struct term *terms; /* sorted by place */
    const double *drive;
    int64_t count;
};

/* values[n] = fields[places[n]] */
struct gathering {
    const void *fields;
    const int64_t *places;
    void *values;
    int64_t count;
};

/* Adds one sample to running Fourier sums. Even places hold E, and odd ones H. */
struct transform {
    const void *fields;
    const int64_t *places;
    const double *phasors; /* [frequency][E, H][real, imaginary] */
    void *sums;            /* [frequency][real, imaginary][place] */
    int64_t count;
    int frequencies;
};

/* The values of E near curved surfaces. physics/coupling.h describes their update. */
struct coupling {
    void *fields;
    const int64_t *places;
    const void *permittivities; /* with which the sweep updates these values */
    void *offsets;              /* each value minus its D over that permittivity */
    void *displacements;        /* their D, which is a part of the signals */
    const void *signals;
    const int32_t *inputs; /* [term][value]: an index into the signals */
    const void *weights;   /* [term][value] */
    int64_t count;
    int terms;
};

/* A filter finds E from D in a mixture of a material with poles and a plain one. */
struct filter {
    int32_t input, material;
    double pole_weight; /* the material's share, times the Courant number */
    double inverse;     /* of the mixture's permittivity without the poles */
};

struct filtering {
    const struct filter *filters;
    const void *displacements;
    void *outputs;
    const void *pole_factors; /* as in struct media */
    void *pole_memory;        /* [pole][current, polarization][filter] */
    int64_t count;
    int poles;
};

struct column_digest { /* of all values with one i and k */
    uint64_t checksum;
    double squares;
};

struct digest {
    const void *xy[2], *z[2];
    struct column_digest *columns; /* [k][i] */
    int64_t count;
    int size[2], pitch, z_offset;
};

#endif
