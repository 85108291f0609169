/* The exchange of one field's boundary plane between neighbouring slabs.
 *
 * E looks down at H, so the top plane of H goes up. H looks up at E, so the bottom plane of E goes
 * down. Only the x and y components have a derivative along z. */
#ifndef FDTD_DOMAIN_HALO_H
#define FDTD_DOMAIN_HALO_H

#include "fdtd-app/domain/slab.h"

struct halo {
    int to, from; /* ranks, or NO_RANK */
    enum queue queue;
    size_t piece_bytes; /* of a copy */
    struct window out, in;
};

/* If it `is_direct`, MPI is handed the memory of the device. */
struct halo halo_open(const struct slab *slab, enum field field, bool is_direct);
void halo_close(struct halo *halo);

/* Starts to fetch the boundary plane, whose update must be under way. */
void halo_begin(const struct halo *halo);

/* Trades planes with the neighbours, and starts to store the ghost plane. */
void halo_finish(const struct halo *halo);

#endif
