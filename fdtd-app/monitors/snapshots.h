/* Writes E, H and the material of a region as VTK image files, and a ParaView collection of them.
 * The fields are averaged onto the nodes of the grid. Rank 0 gets one plane at a time, so no rank
 * needs memory for the whole region. All ranks call these functions together. */
#ifndef FDTD_MONITORS_SNAPSHOTS_H
#define FDTD_MONITORS_SNAPSHOTS_H

#include "fdtd-app/domain/slab.h"

struct snapshots *snapshots_new(const struct slab *slab, const struct monitor *monitor);
void snapshots_free(struct snapshots *snapshots);

/* Writes a snapshot if one is due after this many steps. */
void snapshots_take(struct snapshots *snapshots, long steps);

#endif
