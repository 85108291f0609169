/* What is read off the final fields, and how a run is reported. */
#ifndef FDTD_APP_RESULTS_H
#define FDTD_APP_RESULTS_H

#include "fdtd-app/app/options.h"
#include "fdtd-app/physics/cavity.h"

struct results {
    uint64_t checksum;   /* of every value's bits and place, in no particular order */
    double energy;       /* half the sum of E^2 and H^2 */
    double device_bytes; /* of all ranks */
    struct cavity_result cavity;

    double seconds; /* of stepping, on the slowest rank */
    const char *halos;
    double copy_rate; /* bytes a second, or 0 */
};

/* The first group of members. All ranks measure together and get the same values. */
struct results results_measure(const struct slab *slab);

void results_print(const struct results *results, const struct scene *scene,
                   const struct options *options);

#endif
