/* The exchange of one field's boundary planes between neighbouring slabs.
 *
 * E looks down at H, so the top plane of H goes up. H looks up at E, so the bottom plane of E goes
 * down. Only the x and y components have a derivative along z. */
#ifndef FDTD_HALO_H
#define FDTD_HALO_H

#include "fdtd-app/slab.h"

struct halo {
    const struct backend *backend;
    enum field field;
    int to, from; /* ranks, or NO_RANK */
    int edge;     /* the plane that is sent */
    struct window out[2], in[2];
};

void halo_open(struct halo *halo, const struct backend *backend, const struct slab *slab,
               enum field field);
void halo_close(struct halo *halo);

/* Starts to fetch the edge plane, whose update must be under way. */
void halo_begin(const struct halo *halo);

/* Trades planes with the neighbours and starts to store the ghost plane. */
void halo_finish(const struct halo *halo);

/* Waits until the edge plane has been sent, so that it may change again. */
void halo_release(const struct halo *halo);

#endif
