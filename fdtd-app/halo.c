#include "fdtd-app/halo.h"

#include "fdtd-app/job.h"
#include "fdtd-app/ranges.h"

void halo_open(struct halo *halo, const struct backend *backend, const struct slab *slab,
               enum field field)
{
    bool upward = field == MAGNETIC;
    *halo = (struct halo){.backend = backend,
                          .field = field,
                          .to = upward ? slab->above : slab->below,
                          .from = upward ? slab->below : slab->above,
                          .edge = upward ? slab->planes - 1 : 0};
    for (enum axis axis = X; axis <= Y; axis++) {
        halo->out[axis] = slab_window(slab, field, axis, halo->edge, 1);
        halo->in[axis] = slab_window(slab, field, axis, upward ? -1 : slab->planes, 1);
        if (halo->to != NO_RANK)
            backend->open_window(&halo->out[axis]);
        if (halo->from != NO_RANK)
            backend->open_window(&halo->in[axis]);
    }
}

void halo_close(struct halo *halo)
{
    halo_release(halo);
    for (enum axis axis = X; axis <= Y; axis++) {
        if (halo->to != NO_RANK)
            halo->backend->close_window(&halo->out[axis]);
        if (halo->from != NO_RANK)
            halo->backend->close_window(&halo->in[axis]);
    }
}

void halo_begin(const struct halo *halo)
{
    if (halo->to != NO_RANK)
        halo->backend->download(halo->out, 2);
}

void halo_finish(const struct halo *halo)
{
    if (halo->to == NO_RANK && halo->from == NO_RANK)
        return;
    RANGE_PUSH("halo exchange");
    float *const out[2] = {halo->out[X].host, halo->out[Y].host};
    float *const in[2] = {halo->in[X].host, halo->in[Y].host};
    halo->backend->wait_for_copies(); /* also the last upload, whose buffer is filled again */
    job_shift(halo->field, out, halo->to, in, halo->from, halo->in[X].count);
    if (halo->from != NO_RANK)
        halo->backend->upload(halo->in, 2);
    RANGE_POP();
}

void halo_release(const struct halo *halo)
{
    job_finish_sending(halo->field);
}
