/* E, H and the material in a region, as VTK image files and a ParaView collection of them. The
 * fields are averaged onto the grid's nodes. Rank 0 gets them a plane at a time, so no rank needs
 * room for the whole. All ranks call these functions together. */
#ifndef FDTD_MONITORS_SNAPSHOTS_H
#define FDTD_MONITORS_SNAPSHOTS_H

#include "fdtd-app/domain/slab.h"

struct snapshots *snapshots_new(const struct slab *slab, const struct monitor *monitor);
void snapshots_free(struct snapshots *snapshots);

/* Writes a file if one is due once this many steps are done. */
void snapshots_take(struct snapshots *snapshots, long steps);

#endif
