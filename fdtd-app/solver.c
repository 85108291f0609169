#include "fdtd-app/solver.h"

#include <math.h>
#include <time.h>

#include "fdtd-app/halo.h"
#include "fdtd-app/physics.h"
#include "fdtd-app/ranges.h"

#define FIELD_LIMIT 1e6F /* far above anything that a stable run reaches */

static void store_and_close(const struct backend *backend, struct window *windows, int count)
{
    backend->upload(windows, count);
    backend->wait_for_all();
    for (int i = 0; i < count; i++)
        backend->close_window(&windows[i]);
}

static void set_boundary(const struct solver *solver, enum field field)
{
    const struct backend *backend = solver->options->backend;
    const struct slab *slab = &solver->slab;
    struct window windows[2] = {{slab->decay[field], (size_t)slab->n, NULL},
                                {slab->gain[field], (size_t)slab->n, NULL}};
    backend->open_window(&windows[0]);
    backend->open_window(&windows[1]);
    cpml_coefficients(slab, field, windows[0].host, windows[1].host);
    store_and_close(backend, windows, 2);
}

/* The upper ghost plane too, since H reads it before the first exchange. */
static void set_cavity_mode(const struct solver *solver, enum axis axis)
{
    const struct slab *slab = &solver->slab;
    int planes = slab->planes + (slab->above != NO_RANK);
    struct window window = slab_window(slab, ELECTRIC, axis, 0, planes);
    solver->options->backend->open_window(&window);
    float *value = window.host;
    for (int k = 0; k < planes; k++)
        for (int j = 0; j < slab->n; j++)
            for (int i = 0; i < slab->pitch; i++)
                *value++ =
                    i < slab->n ? (float)cavity_mode(slab->n, axis, i, j, slab->z_offset + k) : 0;
    store_and_close(solver->options->backend, &window, 1);
}

void solver_open(struct solver *solver, const struct options *options, const struct job *job)
{
    RANGE_PUSH("set up");
    int layers = options->cavity ? 0 : cpml_layers(options->size);
    solver->options = options;
    solver->slab = slab_make(options->size, layers, job->rank, job->size);
    solver->arena = options->backend->open(solver->slab.floats, job->local_rank, options->stage,
                                           solver->device);
    for (enum field field = MAGNETIC; layers > 0 && field <= ELECTRIC; field++)
        set_boundary(solver, field);
    for (enum axis axis = X; options->cavity && axis <= Z; axis++)
        set_cavity_mode(solver, axis);
    RANGE_POP();
}

void solver_close(struct solver *solver)
{
    solver->options->backend->close();
}

/* The centre's index in this slab, or -1. */
static ptrdiff_t source_cell(const struct solver *solver)
{
    const struct slab *slab = &solver->slab;
    ptrdiff_t centre = slab->n / 2;
    ptrdiff_t k = centre - slab->z_offset;
    if (solver->options->cavity || k < 0 || k >= slab->planes)
        return -1;
    return (k * slab->n + centre) * slab->pitch + centre;
}

static void update_planes(const struct backend *backend, struct half_step step, int begin, int end)
{
    step.k_begin = begin;
    step.k_end = end;
    if (begin < end)
        backend->update(&step);
}

static void advance(const struct backend *backend, struct half_step step, const struct halo *halo)
{
    backend->update(&step);
    halo_begin(halo);
    halo_finish(halo);
    halo_release(halo);
}

/* Only the edge plane reads a ghost plane. So the other field's halo, if one is `travelling`, can
 * arrive while the rest is updated. This field's halo is left travelling in turn. */
static void advance_overlapped(const struct backend *backend, struct half_step step,
                               const struct halo *halo, const struct halo *travelling)
{
    int edge = halo->to == NO_RANK ? step.k_end : halo->edge;
    update_planes(backend, step, 0, edge);
    update_planes(backend, step, edge + 1, step.k_end);
    if (travelling)
        halo_finish(travelling);
    halo_release(halo);
    update_planes(backend, step, edge, edge + (halo->to != NO_RANK));
    halo_begin(halo);
}

static float peak_of(const struct window *window)
{
    float peak = 0;
    for (size_t i = 0; i < window->count; i++)
        if (fabsf(window->host[i]) > peak)
            peak = fabsf(window->host[i]);
    return peak;
}

/* The half-finished port: the source and a stability check were never moved to the device. */
static void visit_host(const struct solver *solver, const struct window *ez, long step)
{
    const struct backend *backend = solver->options->backend;
    ptrdiff_t source = source_cell(solver);
    RANGE_PUSH("source and check on the host");
    backend->download(ez, 1);
    backend->wait_for_copies();
    if (source >= 0)
        ez->host[source] += source_pulse(step);
    if (peak_of(ez) > FIELD_LIMIT)
        job_fail("the fields grew without bound by step %ld", step);
    backend->upload(ez, 1);
    RANGE_POP();
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double solver_run(const struct solver *solver)
{
    const struct backend *backend = solver->options->backend;
    const struct slab *slab = &solver->slab;
    const struct stage *stage = solver->options->stage;
    struct half_step updates[2] = {slab_half_step(slab, MAGNETIC, solver->arena),
                                   slab_half_step(slab, ELECTRIC, solver->arena)};
    struct window ez = slab_window(slab, ELECTRIC, Z, 0, slab->planes);
    struct halo halos[2];
    halo_open(&halos[MAGNETIC], backend, slab, MAGNETIC);
    halo_open(&halos[ELECTRIC], backend, slab, ELECTRIC);
    if (stage->resident)
        updates[ELECTRIC].source_cell = source_cell(solver);
    else
        backend->open_window(&ez);

    backend->wait_for_all();
    job_barrier();
    double start = seconds_now();
    const struct halo *travelling = NULL;
    for (long step = 0; step < solver->options->steps; step++) {
        RANGE_PUSH("step");
        updates[ELECTRIC].source = source_pulse(step);
        for (enum field field = MAGNETIC; field <= ELECTRIC; field++) {
            RANGE_PUSH(field == MAGNETIC ? "update H" : "update E");
            if (stage->overlap) {
                advance_overlapped(backend, updates[field], &halos[field], travelling);
                travelling = &halos[field];
            } else {
                advance(backend, updates[field], &halos[field]);
            }
            RANGE_POP();
        }
        if (!stage->resident)
            visit_host(solver, &ez, step);
        RANGE_POP();
    }
    backend->wait_for_all();
    double seconds = job_max(seconds_now() - start);

    if (!stage->resident)
        backend->close_window(&ez);
    halo_close(&halos[ELECTRIC]);
    halo_close(&halos[MAGNETIC]);
    return seconds;
}
