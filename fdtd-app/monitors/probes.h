/* Writes the six field components at chosen points after every step, as one CSV file for each
 * probe. */
#ifndef FDTD_MONITORS_PROBES_H
#define FDTD_MONITORS_PROBES_H

#include "fdtd-app/domain/slab.h"

struct probes *probes_new(const struct slab *slab, int batch_steps);
void probes_free(struct probes *probes);

/* Queues the sampling on BULK. Call it after the step that has this index in its batch. */
void probes_sample(const struct probes *probes, int index);

/* Writes the rows of the batch. All ranks call it together. */
void probes_end_batch(const struct probes *probes, long first_step, int steps);

#endif
