#include "fdtd-app/physics/plane_wave.h"

#include <math.h>
#include <stdlib.h>

#include "fdtd-app/scene/waveform.h"

#define LEAD_CELLS 2 /* cells of the line between its driven end and the entry face */
#define ABSORBER_CELLS 400
#define ABSORBER_SIGMA 0.25 /* at the far end; a round trip is damped by exp(-40) */

static double entry_face(const struct source *source)
{
    return plane_wave_face(source, source->direction.axis, source->direction.sign > 0 ? LOW : HIGH);
}

/* Equal losses for E and H leave the impedance as it is, so nothing is reflected. */
static struct line line_make(const struct plane_wave *wave, double offset, double gain)
{
    struct line line = {job_allocate(wave->length + 1, sizeof(double)),
                        job_allocate(wave->length, sizeof(double)),
                        job_allocate(wave->length, sizeof(double))};
    for (int m = 0; m < wave->length; m++) {
        double depth = fmax(m + offset - wave->drive_cells, 0) / ABSORBER_CELLS;
        double loss = ABSORBER_SIGMA / scene_background_index(wave->scene) * pow(depth, 4) *
                      wave->scene->courant / 2;
        line.keep[m] = (1 - loss) / (1 + loss);
        line.gain[m] = gain / (1 + loss);
    }
    return line;
}

static void line_free(struct line *line)
{
    free(line->values);
    free(line->keep);
    free(line->gain);
}

struct plane_wave plane_wave_make(const struct scene *scene, const struct source *source)
{
    const enum axis along = source->direction.axis;
    double span = plane_wave_face(source, along, HIGH) - plane_wave_face(source, along, LOW);
    struct plane_wave wave = {scene, source,
                              .drive_cells = LEAD_CELLS + (isinf(span) ? 0 : (int)span) + 1};
    wave.length = wave.drive_cells + ABSORBER_CELLS;
    wave.e = line_make(&wave, 0,
                       scene->courant / scene_material(scene, scene->background)->permittivity);
    wave.h = line_make(&wave, 0.5, scene->courant);
    return wave;
}

void plane_wave_free(struct plane_wave *wave)
{
    line_free(&wave->e);
    line_free(&wave->h);
}

/* The drive is E before the step, then H in the middle of it. */
void plane_wave_step(struct plane_wave *wave, long step, double *drive)
{
    double *e = wave->e.values;
    double *h = wave->h.values;
    e[0] = waveform_at(wave->scene, wave->source, (double)step);
    for (int m = 0; m < wave->length; m++)
        h[m] = wave->h.keep[m] * h[m] - wave->h.gain[m] * (e[m + 1] - e[m]);
    for (int m = 0; m < wave->drive_cells; m++) {
        drive[m] = e[m];
        drive[wave->drive_cells + m] = h[m];
    }
    for (int m = 1; m < wave->length; m++)
        e[m] = wave->e.keep[m] * e[m] - wave->e.gain[m] * (h[m] - h[m - 1]);
}

static bool is_total(const double faces[3][2], const double position[3])
{
    for (enum axis axis = X; axis <= Z; axis++)
        if (position[axis] < faces[axis][LOW] || position[axis] > faces[axis][HIGH])
            return false;
    return true;
}

/* One derivative that crosses a face: the update of `target` takes the derivative of `incident`
 * along `across`. */
struct crossing {
    struct component target, incident;
    enum axis across;
    double faces[3][2];
    double sign;
};

/* An update adds `sign` times (the value above minus the value below). If one of those values lies
 * on the other side of a face, the incident field must be added to it or subtracted from it. */
static void correct_cell(const struct plane_wave *wave, const struct crossing *c, const int cell[3],
                         correction_handler *take, void *data)
{
    const struct direction direction = wave->source->direction;
    double position[3];
    for (enum axis axis = X; axis <= Z; axis++)
        position[axis] = cell[axis] + stagger(c->target, axis);
    const double middle = position[c->across];
    const int target_is_total = is_total(c->faces, position);
    for (int side = -1; side <= 1; side += 2) {
        position[c->across] = middle + 0.5 * side;
        const int lacking = target_is_total - is_total(c->faces, position);
        const double on_line =
            direction.sign * (position[direction.axis] - entry_face(wave->source)) + LEAD_CELLS;
        if (lacking)
            take(data, c->target, cell,
                 (int)floor(on_line) + (c->incident.field == MAGNETIC ? wave->drive_cells : 0),
                 c->sign * side * lacking);
    }
}

static void correct_faces(const struct plane_wave *wave, const struct crossing *c,
                          struct planes planes, correction_handler *take, void *data)
{
    for (enum side side = LOW; side <= HIGH; side++) {
        if (isinf(c->faces[c->across][side]))
            continue;
        int begin[3] = {0, 0, planes.begin};
        int end[3] = {wave->scene->size[X], wave->scene->size[Y], planes.end};
        int at = (int)c->faces[c->across][side] - (side == LOW && c->target.field == MAGNETIC);
        begin[c->across] = MAX(begin[c->across], at);
        end[c->across] = MIN(end[c->across], at + 1);
        int cell[3];
        for (cell[Z] = begin[Z]; cell[Z] < end[Z]; cell[Z]++)
            for (cell[Y] = begin[Y]; cell[Y] < end[Y]; cell[Y]++)
                for (cell[X] = begin[X]; cell[X] < end[X]; cell[X]++)
                    correct_cell(wave, c, cell, take, data);
    }
}

void plane_wave_corrections(const struct plane_wave *wave, struct planes planes,
                            correction_handler *take, void *data)
{
    const struct source *source = wave->source;
    const enum axis e_axis = source->component.axis;
    const enum axis h_axis = 3 - e_axis - source->direction.axis;
    const int h_sign =
        source->direction.sign * (e_axis == axis_after(source->direction.axis, 1) ? 1 : -1);
    struct crossing c;
    for (enum axis axis = X; axis <= Z; axis++)
        for (enum side side = LOW; side <= HIGH; side++)
            c.faces[axis][side] = plane_wave_face(source, axis, side);
    for (enum field field = MAGNETIC; field <= ELECTRIC; field++) {
        c.incident = field == MAGNETIC ? source->component : (struct component){MAGNETIC, h_axis};
        for (int shift = 1; shift <= 2; shift++) {
            /* dE/dt = curl H, and dH/dt = -curl E. */
            c.target = (struct component){field, axis_after(c.incident.axis, shift)};
            c.across = axis_after(c.incident.axis, 3 - shift);
            c.sign = (shift == 1 ? 1 : -1) * (field == ELECTRIC ? h_sign : -1);
            correct_faces(wave, &c, planes, take, data);
        }
    }
}

/* A flux multiplies E by the H half a cell away, hence the cosine. */
double plane_wave_intensity(const struct scene *scene, const struct source *source,
                            double frequency)
{
    const double index = scene_background_index(scene);
    const double sine = index * sin(frequency * scene->courant / 2) / scene->courant;
    return index / 2 * pow(waveform_spectrum(source, frequency), 2) * sqrt(1 - sine * sine);
}
