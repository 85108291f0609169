/* Fits y = sum of coefficient * basis to a few points, with no coefficient below 0. */
#ifndef WARPTRACE_ANALYSES_MODEL_FIT_H
#define WARPTRACE_ANALYSES_MODEL_FIT_H

#include <stddef.h>

#define BASES 4

struct point {
    double basis[BASES]; /* a basis that is 0 at every point is not used */
    double y;
    double scale; /* by which its error is divided; above 0 */
};

struct fit {
    double coefficients[BASES];
    double error; /* the root mean square of the scaled errors */
};

/* A basis is used only if it clearly improves the fit. Among equally good fits, the one with the
 * earlier bases wins. So if the points cannot tell two bases apart, the first is used. */
struct fit fit_points(const struct point *points, size_t count);

static inline double fit_at(const struct fit *fit, const double basis[BASES])
{
    double y = 0;
    for (int i = 0; i < BASES; i++)
        y += fit->coefficients[i] * basis[i];
    return y;
}

#endif
