#include "fdtd-app/physics/cavity.h"

#include <math.h>

static const int mode_numbers[3] = {1, 2, 3};

/* Returns half of the numerical wave number that the grid's central difference gives the mode. */
static double grid_sine(int n, enum axis axis)
{
    return sin(M_PI * mode_numbers[axis] / (2.0 * n));
}

static double profile(int n, enum axis axis, enum axis along, int at)
{
    double wave_number = M_PI * mode_numbers[along] / n;
    return along == axis ? cos(wave_number * (at + 0.5)) : sin(wave_number * at);
}

/* Fills one plane of one component with the mode, and the padding with 0. */
static void fill_plane(const struct slab *slab, enum axis axis, int k, double *values)
{
    const int n = slab->scene->size[X];
    /* These amplitudes leave E without divergence on the grid. */
    const double amplitudes[3] = {1, 1, -(grid_sine(n, X) + grid_sine(n, Y)) / grid_sine(n, Z)};
    for (int j = 0; j < n; j++) {
        double row =
            amplitudes[axis] * profile(n, axis, Z, slab->z_offset + k) * profile(n, axis, Y, j);
        for (int i = 0; i < slab->sweep.pitch; i++)
            *values++ = i < n ? row * profile(n, axis, X, i) : 0;
    }
}

static size_t plane_place(const struct slab *slab, enum axis axis, int k)
{
    return (size_t)slab_place(slab, (struct component){ELECTRIC, axis}, 0, 0, k);
}

void cavity_start(const struct slab *slab)
{
    g_autofree double *mode = job_allocate(slab->plane, sizeof(double));
    for (enum axis axis = X; axis <= Z; axis++) {
        for (int k = 0; k < slab->planes; k++) {
            fill_plane(slab, axis, k, mode);
            device_write_reals(slab->fields, plane_place(slab, axis, k), mode, slab->plane);
        }
    }
}

static double exact_amplitude(const struct scene *scene)
{
    const int n = scene->size[X];
    double sines = hypot(hypot(grid_sine(n, X), grid_sine(n, Y)), grid_sine(n, Z));
    double frequency = 2 * asin(scene->courant * sines);
    return cos(frequency * ((double)scene->steps + 0.5)) / cos(frequency / 2);
}

struct cavity_result cavity_measure(const struct slab *slab)
{
    g_autofree double *mode = job_allocate(slab->plane, sizeof(double));
    g_autofree double *values = job_allocate(slab->plane, sizeof(double));
    const double exact = exact_amplitude(slab->scene);
    double sums[2] = {0, 0}; /* of the mode times E, and times itself */
    double error = 0;
    for (enum axis axis = X; axis <= Z; axis++) {
        for (int k = 0; k < slab->planes; k++) {
            fill_plane(slab, axis, k, mode);
            device_read_reals(slab->fields, plane_place(slab, axis, k), values, slab->plane);
            for (size_t i = 0; i < slab->plane; i++) {
                sums[0] += mode[i] * values[i];
                sums[1] += mode[i] * mode[i];
                error = fmax(error, fabs(values[i] - exact * mode[i]));
            }
        }
    }
    job_sum(sums, 2);
    return (struct cavity_result){sums[0] / sums[1], job_max(error)};
}
