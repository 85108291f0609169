/* Repeated times, and how far their mean could be from that of another run.
 *
 * Neighbouring repeats resemble each other, so their own scatter would promise too much. They are
 * cut into ten parts in order of time, and the median step from one part's mean to the next is
 * taken instead. A slow first repeat or a steady trend belongs to the program, and hardly moves
 * that. */
#ifndef WARPTRACE_COMPARE_SERIES_H
#define WARPTRACE_COMPARE_SERIES_H

#include <stdint.h>

#define SERIES_PARTS 10
#define SERIES_PARTS_MIN 3 /* that show a spread */
#define NOISE_ERRORS 3     /* standard errors */
#define NOISE_MIN 0.03     /* runs differ by this much in ways that no single one shows */
#define NOISE_BLIND 0.15   /* where there are too few repeats */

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

/* Of the mean, as a share of it. Negative if there are too few repeats. */
double series_error(const struct series *series);

/* The sum of several series. Their parts are not added up: where they differ in size and fill the
 * parts unevenly, the mixture would vary although none of them does. */
struct pool { /* zeroed is empty */
    int64_t count;
    double total;
    double judged, error; /* the total of those that have an error, and the sum of their errors */
};

void pool_add(struct pool *pool, const struct series *series);

/* As series_error. Negative if most of the total has too few repeats. */
double pool_error(const struct pool *pool);

/* The difference up to which two quantities count as the same, if they vary as these pools do. */
double pool_noise(double a, const struct pool *of_a, double b, const struct pool *of_b);

#endif
