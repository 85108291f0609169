#include "fdtd-app/app/step.h"

#include <math.h>

#include "fdtd-app/app/growth.h"
#include "fdtd-app/base/ranges.h"

#define SHARED_SLICES 3

static void exchange(const struct stepper *stepper, enum field field)
{
    halo_begin(&stepper->halos[field]);
    halo_finish(&stepper->halos[field]);
}

struct stepper stepper_open(const struct slab *slab, const struct sources *sources,
                            const struct coupler *coupler, struct route route)
{
    struct stepper stepper = {slab,
                              sources,
                              coupler,
                              {halo_open(slab, MAGNETIC, route), halo_open(slab, ELECTRIC, route)},
                              {slab->fields, slab->z[ELECTRIC] * machine.real_bytes,
                               slab->planes * slab->plane * machine.real_bytes, false, NULL},
                              .has_edges =
                                  slab->interior.end - slab->interior.begin < slab->planes};
    if (!machine.stage->resident)
        machine.backend->open_window(&stepper.ez);
    device_wait();
    exchange(&stepper, ELECTRIC);
    return stepper;
}

void stepper_close(struct stepper *stepper)
{
    device_wait();
    if (stepper->ez.host)
        machine.backend->close_window(&stepper->ez);
    halo_close(&stepper->halos[ELECTRIC]);
    halo_close(&stepper->halos[MAGNETIC]);
}

static void update(const struct stepper *stepper, enum field field, int begin, int end,
                   enum queue queue)
{
    if (begin < end)
        machine.kernels->update(&stepper->slab->sweep, field, (struct planes){begin, end}, queue);
}

/* Each stage's problem must cost less than the problem of the stage before it. If threads walk
 * along z, a thin slice would not fill a warp. If ranks share a GPU, each wait gives the GPU to
 * another rank, and then costs twenty times as much. */
static int slice_planes(const struct slab *slab)
{
    if (!machine.stage->coalesced)
        return slab->planes;
    if (machine.device.is_gpu && job.local_size > machine.device.count)
        return (slab->planes + SHARED_SLICES - 1) / SHARED_SLICES;
    return machine.backend->slice_planes;
}

/* This imitates a habit from debugging: launch a little work, and wait to see that it succeeded. */
static void update_in_slices(const struct stepper *stepper, enum field field)
{
    const int planes = stepper->slab->planes;
    const int slice = slice_planes(stepper->slab);
    for (int k = 0; k < planes; k += slice) {
        update(stepper, field, k, MIN(k + slice, planes), BULK);
        machine.backend->wait(BULK);
    }
}

static double peak_of(const struct window *window)
{
    double peak = 0;
    for (size_t i = 0; i < window->bytes / machine.real_bytes; i++)
        peak = MAX(peak, fabs(real_load(window->host, i)));
    return peak;
}

/* This imitates a half-finished port, whose source and stability check still run on the host. */
static void visit_host(const struct stepper *stepper, long step)
{
    RANGE_PUSH("source and check on the host");
    machine.backend->download(&stepper->ez, BULK);
    sources_inject_on_host(stepper->sources, step, stepper->ez.host);
    growth_check_value(stepper->slab->scene, peak_of(&stepper->ez), step);
    machine.backend->upload(&stepper->ez, BULK);
    RANGE_POP();
}

/* Each halo is exchanged after its whole field is updated, and the device is idle meanwhile. */
static void step_without_overlap(const struct stepper *stepper, long step)
{
    for (enum field field = MAGNETIC; field <= ELECTRIC; field++) {
        RANGE_PUSH(field == MAGNETIC ? "update H" : "update E");
        if (field == MAGNETIC)
            sources_inject(stepper->sources, step, field, BULK);
        if (machine.stage->queued)
            update(stepper, field, 0, stepper->slab->planes, BULK);
        else
            update_in_slices(stepper, field);
        if (field == ELECTRIC)
            sources_inject(stepper->sources, step, field, BULK);
        if (field == MAGNETIC || !stepper->coupler)
            exchange(stepper, field);
        RANGE_POP();
    }
    if (!machine.stage->resident)
        visit_host(stepper, step);
}

static void start_edges(const struct stepper *stepper, long step)
{
    const struct slab *slab = stepper->slab;
    machine.backend->follow(EDGE);
    sources_inject(stepper->sources, step, MAGNETIC, EDGE);
    update(stepper, MAGNETIC, slab->interior.end, slab->planes, EDGE);
    update(stepper, MAGNETIC, 0, slab->interior.begin, EDGE);
}

static void finish_edges(const struct stepper *stepper, long step)
{
    exchange(stepper, MAGNETIC);
    update(stepper, ELECTRIC, 0, stepper->slab->interior.begin, EDGE);
    sources_inject(stepper->sources, step, ELECTRIC, EDGE);
    if (!stepper->coupler)
        exchange(stepper, ELECTRIC);
}

/* The interior needs no ghost plane, and the bottom plane of E needs only the H beside it. So the
 * whole interior is queued first, and both halos travel behind it:
 *
 *     EDGE   H on both ends -- H goes up -- E on the bottom plane -- E goes down
 *                            \
 *     BULK   H inside ---------- E on all other planes
 */
static void step_overlapped(const struct stepper *stepper, long step)
{
    const struct slab *slab = stepper->slab;
    const struct planes inside = slab->interior;
    if (stepper->has_edges)
        start_edges(stepper, step);
    sources_inject(stepper->sources, step, MAGNETIC, BULK);
    const bool fuses = machine.stage->fused && machine.kernels->update_fused &&
                       inside.begin < inside.end &&
                       machine.kernels->update_fused(&slab->sweep, inside);
    if (!fuses)
        update(stepper, MAGNETIC, inside.begin, inside.end, BULK);
    if (stepper->has_edges)
        machine.backend->follow(BULK);
    if (fuses)
        machine.kernels->update_seams(&slab->sweep, inside);
    update(stepper, ELECTRIC, fuses ? inside.end : inside.begin, slab->planes, BULK);
    sources_inject(stepper->sources, step, ELECTRIC, BULK);
    if (stepper->has_edges)
        finish_edges(stepper, step);
}

/* Curved surfaces need all of the new E, and they change it. So the halo of E waits for them. */
static void finish_surfaces(const struct stepper *stepper)
{
    RANGE_PUSH("curved surfaces");
    if (stepper->has_edges)
        machine.backend->follow(BULK);
    coupler_apply(stepper->coupler);
    if (stepper->has_edges)
        machine.backend->follow(EDGE);
    exchange(stepper, ELECTRIC);
    RANGE_POP();
}

/* The poles need all of the old E, also the plane that EDGE has updated. */
static void drive_poles(const struct stepper *stepper)
{
    if (stepper->has_edges)
        machine.backend->follow(BULK);
    machine.kernels->polarize(&stepper->slab->polarizing);
}

void take_step(const struct stepper *stepper, long step)
{
    RANGE_PUSH("step");
    if (stepper->slab->polarizing.count)
        drive_poles(stepper);
    if (machine.stage->overlap)
        step_overlapped(stepper, step);
    else
        step_without_overlap(stepper, step);
    if (stepper->coupler)
        finish_surfaces(stepper);
    RANGE_POP();
}
