/* Estimates the noise in the mean of a duration that repeats.
 *
 * Neighbouring repeats are correlated, so their own variance would understate the noise. Instead,
 * the repeats are cut into ten parts in order of time, and the error comes from the median step
 * between the means of neighbouring parts. A slow first repeat or a trend hardly changes that. */
#ifndef WARPTRACE_COMPARE_SERIES_H
#define WARPTRACE_COMPARE_SERIES_H

#include <stdint.h>

#define SERIES_PARTS 10
#define SERIES_PARTS_MIN 3    /* fewer parts give no error */
#define NOISE_ERRORS 3        /* standard errors */
#define NOISE_MIN 0.03        /* runs differ by this share for reasons that one run cannot show */
#define NOISE_UNMEASURED 0.15 /* the share that is assumed if there are too few repeats */

struct series { /* zeroed is empty */
    int64_t count;
    double total;
    double sums[SERIES_PARTS], counts[SERIES_PARTS];
};

/* Adds repeat number `index`, from 0, of the `count` that its process has. */
void series_add(struct series *series, double value, int64_t index, int64_t count);

static inline double series_mean(const struct series *series)
{
    return series->count ? series->total / (double)series->count : 0;
}

/* The standard error, as a share of the mean. Negative if there are too few repeats. */
double series_error(const struct series *series);

/* The sum of several series. Each keeps its own error. If their parts were added up, series that
 * fill the parts unevenly would seem to vary although each is constant. */
struct pool { /* zeroed is empty */
    int64_t count;
    double total;
    double judged, error; /* sums over the series that have an error: of totals, and of errors */
};

void pool_add(struct pool *pool, const struct series *series);

/* As series_error. Negative if most of the total has too few repeats. */
double pool_error(const struct pool *pool);

/* The largest difference at which `a` and `b` count as equal, if they vary as their pools do. */
double pool_noise(double a, const struct pool *of_a, double b, const struct pool *of_b);

#endif
