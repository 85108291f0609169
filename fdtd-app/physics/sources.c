#include "fdtd-app/physics/sources.h"

#include <math.h>
#include <stdlib.h>

#include "fdtd-app/physics/plane_wave.h"
#include "fdtd-app/scene/waveform.h"

struct sources {
    const struct slab *slab;
    GArray *waves;
    struct injection injections[2][2]; /* by field and queue */
    GArray *host_terms;
    double end_step; /* from this step on, all drives are 0 */

    int lines; /* the number of values in a step's drive, for all sources together */
    long first_step;
    double *drives;
    const struct array *device_drives;
};

struct collector {
    const struct media_map *map;
    GArray *terms[2][2], *host_terms;
    int first_line;
    bool touches_object, has_effect; /* for the current source */
};

static void take_term(void *data, struct component target, const int cell[3], int line,
                      double weight)
{
    struct collector *collector = data;
    const struct slab *slab = collector->map->slab;
    const int k = cell[Z] - slab->z_offset;
    double gain = slab->scene->courant;
    if (target.field == ELECTRIC) {
        int medium = media_at(collector->map, target.axis, cell);
        collector->touches_object |= medium != slab->scene->background;
        gain = media_gain(collector->map, medium);
    }
    collector->has_effect |= gain != 0;
    struct term term = {slab_place(slab, target, cell[X], cell[Y], k), collector->first_line + line,
                        weight * gain};
    bool is_edge =
        k < slab->interior.begin || (target.field == MAGNETIC && k >= slab->interior.end);
    bool is_on_host = !machine.stage->resident && target.field == ELECTRIC && target.axis == Z;
    g_array_append_val(is_on_host ? collector->host_terms
                                  : collector->terms[target.field][is_edge ? EDGE : BULK],
                       term);
}

static void add_dipole(struct sources *sources, struct collector *collector,
                       const struct source *dipole)
{
    struct share shares[8];
    int count = slab_spread(sources->slab, dipole->component, dipole->region.center, shares);
    for (int i = 0; i < count; i++)
        take_term(collector, dipole->component, shares[i].cell, 0, -shares[i].weight);
    if (job_max(collector->has_effect) == 0)
        scene_refuse(sources->slab->scene, dipole->line,
                     "a conductor shorts the dipole, so it gives no field; move it a cell away");
    sources->lines++;
    sources->end_step = fmax(sources->end_step, waveform_steps(sources->slab->scene, dipole));
}

static void add_plane_wave(struct sources *sources, struct collector *collector,
                           const struct source *source)
{
    const struct slab *slab = sources->slab;
    struct plane_wave wave = plane_wave_make(slab->scene, source);
    plane_wave_corrections(&wave, (struct planes){slab->z_offset, slab->z_offset + slab->planes},
                           take_term, collector);
    if (job_max(collector->touches_object) > 0)
        scene_refuse(slab->scene, source->line,
                     "an object touches a face of the plane wave, which "
                     "must lie in the background; move them a cell apart");
    g_array_append_val(sources->waves, wave);
    sources->lines += plane_wave_lines(&wave);
    sources->end_step = INFINITY;
}

static int by_place(const void *a, const void *b)
{
    const struct term *first = a;
    const struct term *second = b;
    return (first->place > second->place) - (first->place < second->place);
}

/* The sort is stable, so a value gets its terms in the same order on any number of ranks. */
static struct injection upload_terms(const struct slab *slab, GArray *terms)
{
    struct injection injection = {.fields = slab->fields->device, .count = terms->len};
    g_array_sort(terms, by_place);
    if (terms->len)
        injection.terms =
            (const struct term *)device_copy_of(terms->data, terms->len * sizeof(struct term))
                ->device;
    g_array_unref(terms);
    return injection;
}

struct sources *sources_new(const struct media_map *map, int batch_steps)
{
    struct sources *sources = g_new(struct sources, 1);
    *sources = (struct sources){.slab = map->slab,
                                .waves = g_array_new(FALSE, FALSE, sizeof(struct plane_wave)),
                                .host_terms = g_array_new(FALSE, FALSE, sizeof(struct term))};
    struct collector collector = {.map = map, .host_terms = sources->host_terms};
    for (int list = 0; list < 4; list++)
        collector.terms[list / 2][list % 2] = g_array_new(FALSE, FALSE, sizeof(struct term));
    EACH (const struct source, source, map->slab->scene->sources) {
        collector.first_line = sources->lines;
        collector.touches_object = collector.has_effect = false;
        (source->is_plane_wave ? add_plane_wave : add_dipole)(sources, &collector, source);
    }
    for (int list = 0; list < 4; list++)
        sources->injections[list / 2][list % 2] =
            upload_terms(map->slab, collector.terms[list / 2][list % 2]);
    size_t count = (size_t)sources->lines * (size_t)batch_steps;
    sources->drives = job_allocate(count, sizeof(double));
    sources->device_drives = device_new(count * sizeof(double));
    return sources;
}

void sources_free(struct sources *sources)
{
    EACH (struct plane_wave, wave, sources->waves)
        plane_wave_free(wave);
    g_array_unref(sources->waves);
    g_array_unref(sources->host_terms);
    free(sources->drives);
    g_free(sources);
}

void sources_begin_batch(struct sources *sources, long first_step, int steps)
{
    const struct scene *scene = sources->slab->scene;
    if ((double)first_step >= sources->end_step)
        return;
    double *drive = sources->drives;
    sources->first_step = first_step;
    for (long step = first_step; step < first_step + steps; step++) {
        guint waves = 0;
        EACH (const struct source, source, scene->sources) {
            if (source->is_plane_wave) {
                struct plane_wave *wave =
                    &g_array_index(sources->waves, struct plane_wave, waves++);
                plane_wave_step(wave, step, drive);
                drive += plane_wave_lines(wave);
            } else {
                *drive++ = waveform_at(
                    scene, source, (double)step + (source->component.field == ELECTRIC ? 0.5 : 0));
            }
        }
    }
    device_write(sources->device_drives, 0, sources->drives,
                 (size_t)(drive - sources->drives) * sizeof(double));
}

static size_t drive_of(const struct sources *sources, long step)
{
    return (size_t)(step - sources->first_step) * (size_t)sources->lines;
}

void sources_inject(const struct sources *sources, long step, enum field field, enum queue queue)
{
    struct injection injection = sources->injections[field][queue];
    if (!injection.count || (double)step >= sources->end_step)
        return;
    injection.drive = (const double *)sources->device_drives->device + drive_of(sources, step);
    machine.kernels->inject(&injection, queue);
}

/* This rounds in the same way as the kernel, so that all stages compute the same fields. */
void sources_inject_on_host(const struct sources *sources, long step, char *ez)
{
    if ((double)step >= sources->end_step)
        return;
    EACH (const struct term, term, sources->host_terms) {
        size_t at = (size_t)term->place - sources->slab->z[ELECTRIC];
        double added = term->weight * sources->drives[drive_of(sources, step) + (size_t)term->line];
        real_store(ez, at,
                   real_load(ez, at) +
                       (machine.real_bytes == sizeof(float) ? (float)added : added));
    }
}
