/* Ends a run whose fields grow without bound, with a message that names the likely cause.
 *
 * No medium has gain. So once the sources have reached their strength, the energy grows at most
 * with the square of the time, while an instability multiplies it again and again. The energy is
 * sampled four times in each doubling of the time, and compared with the samples at half the time.
 */
#ifndef FDTD_APP_GROWTH_H
#define FDTD_APP_GROWTH_H

#include "fdtd-app/scene/scene.h"

#define GROWTH_SAMPLES_MAX 160 /* enough for 2^39 steps */

struct growth {
    const struct scene *scene;
    int count;
    struct growth_sample {
        long step;
        double energy;
    } samples[GROWTH_SAMPLES_MAX];
};

/* True if the energy after that step is wanted. An empty scene is stable, so there it never is. */
bool growth_wants_sample(const struct growth *growth, long step);

/* All ranks call it together, with the energy of the whole grid. */
void growth_add_sample(struct growth *growth, long step, double energy);

/* For one rank's field value. Ends the job if it is larger than a stable run could produce. */
void growth_check_value(const struct scene *scene, double value, long step);

#endif
