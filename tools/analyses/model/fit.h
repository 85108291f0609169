/* Fits y = sum of coefficient * basis to a few points, with no coefficient below 0. */
#ifndef WARPTRACE_ANALYSES_MODEL_FIT_H
#define WARPTRACE_ANALYSES_MODEL_FIT_H

#include <stddef.h>

#define BASES 4

struct point {
    double basis[BASES]; /* 0 at every point for one that is not wanted */
    double y;
    double scale; /* against which its error counts; above 0 */
};

struct fit {
    double coefficients[BASES];
    double error; /* the root of the mean square, as a share of the scales */
};

/* A basis is left out unless it clearly helps, and among equally good fits the one with the earlier
 * bases wins. So points that cannot tell two bases apart use the first. */
struct fit fit_points(const struct point *points, size_t count);

static inline double fit_at(const struct fit *fit, const double basis[BASES])
{
    double y = 0;
    for (int i = 0; i < BASES; i++)
        y += fit->coefficients[i] * basis[i];
    return y;
}

#endif
