/* A *scene* describes what is simulated, in the units of base/grid.h. Positions count from the low
 * corner, and frequencies are angular. A `line` is a line number in the scene's file, or 0. */
#ifndef FDTD_SCENE_SCENE_H
#define FDTD_SCENE_SCENE_H

#include "fdtd-app/base/each.h"
#include "fdtd-app/base/grid.h"
#include "fdtd-app/base/job.h"

#define SIDE_MAX 16384 /* cells */
#define STEPS_MAX 1000000000
#define LIGHT_UM_PER_FS 0.299792458

enum boundary {
    ABSORBING,
    CONDUCTING,
    PERIODIC
};

/* Adds strength / (resonance^2 - w^2 - i damping w) to the permittivity. */
struct pole {
    double strength, resonance, damping;
};

struct material {
    const char *name;
    int line;
    bool is_conductor; /* a perfect one */
    bool is_smoothed;  /* it has poles, and asks for subpixel averaging of its curved surfaces */
    double permittivity, conductivity;
    int pole_count;
    struct pole poles[POLES_MAX];
};

enum {
    VACUUM,
    PEC
}; /* the materials that every scene has */

struct region {
    double center[3], half[3]; /* half of a size may be 0 or infinite */
};

enum shape {
    BOX,
    SPHERE,
    CYLINDER
};

struct object {
    enum shape shape;
    enum axis axis; /* of a cylinder */
    int material;
    struct region bounds;
};

/* A range of frequencies. A source is a pulse that covers its band, or a steady wave if the band
 * has no width. */
struct band {
    double low, high;
};

struct direction {
    enum axis axis;
    int sign;
};

struct source {
    int line;
    bool is_plane_wave;
    struct component component; /* of a plane wave: its E */
    struct direction direction;
    struct region region; /* of a plane wave: where the field is the total one */
    struct band band;
    double amplitude;
};

struct monitor {
    const char *name;
    int line;
    struct region region;
    long every;                 /* steps between snapshots, or 0 for one at the end */
    struct direction direction; /* the positive direction of a flux; its sign is 0 for a box */
    struct band band;
    int points;
    bool is_even_in_wavelength;
};

/* Values from the command line, which override the scene's file. A 0 overrides nothing. */
struct overrides {
    int size; /* cells along the longest side */
    long steps;
    int precision; /* in bits */
    bool cavity, periodic_z;
};

struct scene {
    const char *path; /* or NULL */
    struct overrides overrides;
    double asked_um[3]; /* the size before it is rounded to cells */
    int size[3], size_line;
    double cell_um, courant;
    int courant_line;
    bool is_fp64, is_smoothed, starts_in_cavity_mode;
    long steps;
    int steps_line;
    enum boundary boundaries[3][2];
    int layers;
    bool is_damped, has_damping_key; /* see physics/damping.h */
    int background;
    GArray *materials, *objects, *sources, *probes, *fluxes, *snapshots;
};

/* Both functions end the job if the scene is invalid. The scene lasts until the process exits. */
const struct scene *scene_read(const char *path, const struct overrides *overrides);
const struct scene *scene_built_in(const struct overrides *overrides);

/* Helpers of scene_read and scene_built_in. */
struct scene *scene_new(const char *path, const struct overrides *overrides);
void scene_check(const struct scene *scene);

/* Like job_refuse and job_warn, with the file and the line in front. */
void scene_refuse(const struct scene *scene, int line, const char *format, ...)
    __attribute__((noreturn)) PRINTF_LIKE(3);
void scene_warn(const struct scene *scene, int line, const char *format, ...) PRINTF_LIKE(3);

static inline const struct material *scene_material(const struct scene *scene, int number)
{
    return &g_array_index(scene->materials, struct material, number);
}

/* True if the material has only a permittivity: no loss and no poles. */
static inline bool material_is_plain(const struct material *material)
{
    return !material->is_conductor && material->conductivity == 0 && material->pole_count == 0;
}

static inline bool scene_is_periodic(const struct scene *scene, enum axis axis)
{
    return scene->boundaries[axis][LOW] == PERIODIC;
}

static inline int scene_layers(const struct scene *scene, enum axis axis, enum side side)
{
    return scene->boundaries[axis][side] == ABSORBING ? scene->layers : 0;
}

static inline bool scene_writes_files(const struct scene *scene)
{
    return scene->probes->len || scene->fluxes->len || scene->snapshots->len;
}

static inline double scene_step_fs(const struct scene *scene)
{
    return scene->courant * scene->cell_um / LIGHT_UM_PER_FS;
}

double scene_background_index(const struct scene *scene);

/* A time step of this length is stable only in a higher permittivity than this. */
double scene_least_permittivity(const struct scene *scene, double courant);

/* The grid plane nearest to one side of a region. Infinite if the region is. */
double region_face(const struct region *region, enum axis axis, enum side side);

/* Returns a plane that bounds a plane wave's total field. A wave of size 0 along its direction has
 * only the plane where it enters; its other plane is at infinity. */
double plane_wave_face(const struct source *wave, enum axis axis, enum side side);

#endif
