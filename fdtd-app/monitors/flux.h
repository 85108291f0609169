/* Measures the spectrum of the power through a plane or out of a box, and writes it as CSV.
 *
 * Each tangential E on a face is paired with the H half a cell below it. The Yee grid conserves
 * that product, so the flux out of a box around a lossless object is 0, apart from rounding. */
#ifndef FDTD_MONITORS_FLUX_H
#define FDTD_MONITORS_FLUX_H

#include "fdtd-app/domain/slab.h"

double flux_bytes(const struct slab *slab, const struct monitor *monitor);

struct flux *flux_new(const struct slab *slab, const struct monitor *monitor, int batch_steps);

void flux_begin_batch(struct flux *flux, long first_step, int steps);
bool flux_is_due(const struct flux *flux, long step);
void flux_sample(struct flux *flux); /* on BULK, after a step for which it is due */

/* All ranks call these. flux_checkpoint saves the spectrum so far. flux_finish writes the file,
 * warns if the spectrum has changed since the checkpoint, and frees the flux. */
void flux_checkpoint(struct flux *flux);
void flux_finish(struct flux *flux);

#endif
