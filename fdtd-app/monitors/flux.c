#include "fdtd-app/monitors/flux.h"

#include <math.h>
#include <stdlib.h>

#include "fdtd-app/monitors/files.h"
#include "fdtd-app/physics/plane_wave.h"
#include "fdtd-app/scene/waveform.h"

#define SETTLED_SHARE 0.01 /* a larger late change, as a share of the peak, gets a warning */
#define NOISE_SHARE 1e-4   /* of the source's power; smaller changes are not worth a warning */

struct face {
    enum axis normal;
    int sign;
    struct cells cells; /* this slab's part, in the coordinates of the whole grid */
};

struct flux {
    const struct slab *slab;
    const struct monitor *monitor;
    struct face faces[6];
    int face_count;
    long stride; /* steps between samples */
    struct transform transform;
    const struct array *sums, *phasors;
    size_t samples; /* taken in this batch */
    double *checkpoint;
    struct file file;
};

static struct cells covered_cells(const struct scene *scene, const struct region *region)
{
    struct cells cells;
    for (enum axis axis = X; axis <= Z; axis++) {
        cells.low[axis] = (int)fmax(region_face(region, axis, LOW), 0);
        cells.size[axis] =
            (int)fmin(region_face(region, axis, HIGH), scene->size[axis]) - cells.low[axis];
    }
    return cells;
}

static int find_faces(const struct slab *slab, const struct monitor *monitor, struct face faces[6])
{
    const struct direction direction = monitor->direction;
    int count = 0;
    for (int n = 0; n < 6; n++) {
        const enum axis axis = n / 2;
        const enum side side = n % 2;
        const double at = region_face(&monitor->region, axis, side);
        if (direction.sign ? axis != direction.axis || side == HIGH : isinf(at))
            continue;
        struct face face = {axis,
                            direction.sign ? direction.sign
                            : side == HIGH ? 1
                                           : -1,
                            covered_cells(slab->scene, &monitor->region)};
        face.cells.low[axis] = wrapped((int)at, slab->scene->size[axis]);
        face.cells.size[axis] = 1;
        int end = MIN(face.cells.low[Z] + face.cells.size[Z], slab->z_offset + slab->planes);
        face.cells.low[Z] = MAX(face.cells.low[Z], slab->z_offset);
        face.cells.size[Z] = end - face.cells.low[Z];
        if (face.cells.size[Z] > 0)
            faces[count++] = face;
    }
    return count;
}

/* A cell of a face has two pairs of E and H. */
static size_t count_places(const struct face *faces, int count)
{
    size_t places = 0;
    for (int n = 0; n < count; n++)
        places += 4 * cells_count(&faces[n].cells);
    return places;
}

double flux_bytes(const struct slab *slab, const struct monitor *monitor)
{
    struct face faces[6];
    return (double)count_places(faces, find_faces(slab, monitor, faces)) *
           (double)(sizeof(int64_t) + 2 * (size_t)monitor->points * machine.real_bytes);
}

static int64_t *list_face(const struct slab *slab, const struct face *face, int64_t *place)
{
    const struct cells *cells = &face->cells;
    const enum axis normal = face->normal;
    for (size_t n = 0; n < cells_count(cells); n++) {
        const size_t row = n / cells->size[X];
        const int e[3] = {cells->low[X] + (int)(n % cells->size[X]),
                          cells->low[Y] + (int)(row % cells->size[Y]),
                          cells->low[Z] + (int)(row / cells->size[Y]) - slab->z_offset};
        int h[3] = {e[X], e[Y], e[Z]};
        h[normal]--;
        if (normal != Z || slab->sweep.wraps_z)
            h[normal] = wrapped(h[normal], slab->sweep.size[normal]);
        for (int shift = 1; shift <= 2; shift++) {
            *place++ = slab_place(slab, (struct component){ELECTRIC, axis_after(normal, shift)},
                                  e[X], e[Y], e[Z]);
            *place++ = slab_place(slab, (struct component){MAGNETIC, axis_after(normal, 3 - shift)},
                                  h[X], h[Y], h[Z]);
        }
    }
    return place;
}

struct flux *flux_new(const struct slab *slab, const struct monitor *monitor, int batch_steps)
{
    const struct scene *scene = slab->scene;
    struct flux *flux = g_new(struct flux, 1);
    double top = monitor->band.high;
    EACH (const struct source, source, scene->sources)
        top = fmax(top, waveform_top(source));
    *flux = (struct flux){slab, monitor,
                          .stride = (long)fmax(fmin(M_PI / (top * scene->courant), STEPS_MAX), 1)};
    flux->face_count = find_faces(slab, monitor, flux->faces);
    const size_t count = count_places(flux->faces, flux->face_count);
    const size_t points = (size_t)monitor->points;
    int64_t *places = job_allocate(count, sizeof *places);
    int64_t *next = places;
    for (int n = 0; n < flux->face_count; n++)
        next = list_face(slab, &flux->faces[n], next);
    flux->sums = device_new(2 * points * count * machine.real_bytes);
    flux->phasors =
        device_new((size_t)(batch_steps / flux->stride + 1) * 4 * points * sizeof(double));
    flux->transform = (struct transform){
        .fields = slab->fields->device,
        .places = (const int64_t *)device_copy_of(places, count * sizeof *places)->device,
        .sums = flux->sums->device,
        .count = (int64_t)count,
        .frequencies = monitor->points};
    free(places);
    if (job.rank == 0)
        flux->file = file_create(monitor->name, ".csv");
    return flux;
}

/* The points are in the order of the output file: by rising wavelength, or by rising frequency. */
static double frequency_of(const struct monitor *monitor, int point)
{
    const struct band band = monitor->band;
    const double share = point / fmax(monitor->points - 1, 1);
    if (monitor->is_even_in_wavelength)
        return 1 / (1 / band.high + share * (1 / band.low - 1 / band.high));
    return band.low + share * (band.high - band.low);
}

bool flux_is_due(const struct flux *flux, long step)
{
    return flux->transform.count && (step + 1) % flux->stride == 0;
}

void flux_begin_batch(struct flux *flux, long first_step, int steps)
{
    g_autoptr(GArray) phasors = g_array_new(FALSE, FALSE, sizeof(double));
    for (long step = first_step; step < first_step + steps; step++) {
        for (int point = 0; flux_is_due(flux, step) && point < flux->monitor->points; point++) {
            double turn = frequency_of(flux->monitor, point) * flux->slab->scene->courant;
            double e = turn * (double)(step + 1);
            double h = e - turn / 2;
            g_array_append_vals(phasors, (double[]){cos(e), sin(e), cos(h), sin(h)}, 4);
        }
    }
    device_write(flux->phasors, 0, phasors->data, phasors->len * sizeof(double));
    flux->samples = 0;
}

void flux_sample(struct flux *flux)
{
    flux->transform.phasors =
        (const double *)flux->phasors->device + flux->samples++ * 4 * (size_t)flux->monitor->points;
    machine.kernels->transform(&flux->transform);
}

/* Half the real part of E x conj(H), summed over the faces, in the grid's units. */
static double *measure(const struct flux *flux)
{
    const size_t count = (size_t)flux->transform.count;
    const double interval = (double)flux->stride * flux->slab->scene->courant;
    double *power = job_allocate(flux->monitor->points, sizeof *power);
    double *sums = job_allocate(2 * count, sizeof *sums);
    for (int point = 0; count && point < flux->monitor->points; point++) {
        device_read_reals(flux->sums, 2 * count * point, sums, 2 * count);
        const double *v = sums;
        for (int part = 0; part < 2; part++)
            for (const struct face *face = flux->faces; face < flux->faces + flux->face_count;
                 face++)
                for (size_t n = cells_count(&face->cells); n-- > 0; v += 4)
                    power[point] +=
                        face->sign * (v[0] * v[1] - v[2] * v[3]) * interval * interval / 2;
    }
    free(sums);
    job_sum(power, flux->monitor->points);
    return power;
}

void flux_checkpoint(struct flux *flux)
{
    flux->checkpoint = measure(flux);
}

/* Returns the power that a source gives if no object is in its way. */
static double source_power(const struct scene *scene, const struct source *source, double frequency)
{
    if (!source->is_plane_wave) {
        double index = scene_background_index(scene);
        return pow(waveform_spectrum(source, frequency) * frequency, 2) / (12 * M_PI) *
               pow(index, source->component.field == ELECTRIC ? 1 : 3);
    }
    struct cells lit = covered_cells(scene, &source->region);
    lit.size[source->direction.axis] = 1;
    return plane_wave_intensity(scene, source, frequency) * (double)cells_count(&lit);
}

static void write_file(struct flux *flux, const double *power)
{
    const struct scene *scene = flux->slab->scene;
    const struct source *source = &g_array_index(scene->sources, struct source, 0);
    const bool is_relative =
        scene->sources->len == 1 && material_is_plain(scene_material(scene, scene->background));
    const bool has_cross_section = is_relative && source->is_plane_wave;
    const double area_um2 = scene->cell_um * scene->cell_um;
    const double cell_fs = scene->cell_um / LIGHT_UM_PER_FS;
    FILE *stream = flux->file.stream;
    fprintf(stream, "wavelength_um,frequency_thz,flux%s%s\n", is_relative ? ",relative" : "",
            has_cross_section ? ",cross_section_um2" : "");
    for (int point = 0; point < flux->monitor->points; point++) {
        const double frequency = frequency_of(flux->monitor, point);
        fprintf(stream, "%.9g,%.9g,%.7g", 2 * M_PI * scene->cell_um / frequency,
                1e3 * frequency / (2 * M_PI * cell_fs),
                power[point] * area_um2 * cell_fs * cell_fs);
        if (is_relative)
            fprintf(stream, ",%.7g", power[point] / source_power(scene, source, frequency));
        if (has_cross_section)
            fprintf(stream, ",%.7g",
                    area_um2 * power[point] / plane_wave_intensity(scene, source, frequency));
        fputc('\n', stream);
    }
    file_close(&flux->file);
}

/* Returns the largest change since the checkpoint, as a share of the peak. Both are divided by the
 * power of the sources, so that the ends of the band count as much as its middle. */
static double late_change(const struct flux *flux, const double *power)
{
    const struct scene *scene = flux->slab->scene;
    double peak = NOISE_SHARE / SETTLED_SHARE;
    double change = 0;
    for (int point = 0; flux->checkpoint && point < flux->monitor->points; point++) {
        double given = 0;
        EACH (const struct source, source, scene->sources)
            given += source_power(scene, source, frequency_of(flux->monitor, point));
        peak = fmax(peak, fabs(power[point]) / given);
        change = fmax(change, fabs(power[point] - flux->checkpoint[point]) / given);
    }
    return change / peak;
}

void flux_finish(struct flux *flux)
{
    double *power = measure(flux);
    double change = late_change(flux, power);
    if (job.rank == 0)
        write_file(flux, power);
    if (change > SETTLED_SHARE)
        scene_warn(flux->slab->scene, flux->monitor->line,
                   "the spectrum of '%s' still changed by "
                   "%.0f%% of its peak in the last tenth of the run; run longer",
                   flux->monitor->name, 100 * change);
    free(power);
    free(flux->checkpoint);
    g_free(flux);
}
