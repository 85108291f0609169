/* Measures the final fields, and prints the summary of a run. */
#ifndef FDTD_APP_RESULTS_H
#define FDTD_APP_RESULTS_H

#include "fdtd-app/app/options.h"
#include "fdtd-app/physics/cavity.h"

struct results {
    uint64_t checksum;   /* a hash of all values and their positions, in any order */
    double energy;       /* half the sum of E^2 and H^2 */
    double device_bytes; /* summed over all ranks */
    struct cavity_result cavity;

    double seconds; /* the time of all steps, on the slowest rank */
    const char *halos;
    double copy_rate; /* bytes a second, or 0 */
};

/* Fills the members from `checksum` to `cavity`. All ranks call it together, and get the same
 * values. */
struct results results_measure(const struct slab *slab);

void results_print(const struct results *results, const struct scene *scene,
                   const struct options *options);

#endif
