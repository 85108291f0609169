/* What is read off the final fields. All ranks measure together and get the same values. */
#ifndef FDTD_RESULTS_H
#define FDTD_RESULTS_H

#include "fdtd-app/solver.h"

struct results {
    uint64_t checksum;     /* of every value's bits and place, in no particular order */
    double energy;         /* half the sum of E^2 and H^2 */
    double mode_amplitude; /* in a cavity: E projected on the mode */
    double mode_error;     /* in a cavity: the largest difference from the exact E */
};

struct results results_measure(const struct solver *solver);

#endif
