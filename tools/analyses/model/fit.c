#include "tools/analyses/model/fit.h"

#include <math.h>
#include <stdbool.h>

#define DEPENDENT 1e-9 /* With a smaller pivot, the bases are linearly dependent. */
#define GAIN_MIN 0.002 /* by which the error must fall for another choice of bases to win */
#define GAIN_SHARE 0.3 /* and by this share of it, if that choice has more bases */

/* Least squares on the bases in `mask`, by the normal equations. The columns are scaled to length 1
 * first, because they differ by many orders of magnitude. */
static bool solve(const struct point *points, size_t count, unsigned mask, double *coefficients)
{
    double lengths[BASES] = {0};
    double matrix[BASES][BASES + 1] = {{0}};
    for (const struct point *point = points; point < points + count; point++)
        for (int i = 0; i < BASES; i++)
            lengths[i] = hypot(lengths[i], mask >> i & 1 ? point->basis[i] / point->scale : 0);
    for (const struct point *point = points; point < points + count; point++) {
        double row[BASES + 1] = {[BASES] = point->y / point->scale};
        for (int i = 0; i < BASES; i++)
            row[i] = lengths[i] > 0 ? point->basis[i] / point->scale / lengths[i] : 0;
        for (int i = 0; i < BASES; i++)
            for (int j = 0; j <= BASES; j++)
                matrix[i][j] += row[i] * row[j];
    }
    for (int pivot = 0; pivot < BASES; pivot++) {
        if (!(mask >> pivot & 1))
            continue;
        if (!(matrix[pivot][pivot] > DEPENDENT))
            return false;
        for (int i = 0; i < BASES; i++) {
            double factor = i == pivot ? 0 : matrix[i][pivot] / matrix[pivot][pivot];
            for (int j = 0; j <= BASES; j++)
                matrix[i][j] -= factor * matrix[pivot][j];
        }
    }
    bool is_positive = true;
    for (int i = 0; i < BASES; i++) {
        coefficients[i] = mask >> i & 1 ? matrix[i][BASES] / matrix[i][i] / lengths[i] : 0;
        is_positive &= coefficients[i] >= 0;
    }
    return is_positive;
}

static double error_of(const struct fit *fit, const struct point *points, size_t count)
{
    double error = 0;
    for (const struct point *point = points; point < points + count; point++)
        error = hypot(error, (fit_at(fit, point->basis) - point->y) / point->scale);
    return count ? error / sqrt((double)count) : 0;
}

struct fit fit_points(const struct point *points, size_t count)
{
    struct fit best = {{0}, 0};
    int used = 0;
    for (int bases = 1; bases <= BASES; bases++) {
        for (unsigned mask = 1; mask < 1U << BASES; mask++) {
            struct fit fit;
            if (__builtin_popcount(mask) != bases || !solve(points, count, mask, fit.coefficients))
                continue;
            fit.error = error_of(&fit, points, count);
            if (!used || best.error - fit.error >
                             fmax(GAIN_MIN, bases > used ? GAIN_SHARE * best.error : 0)) {
                best = fit;
                used = bases;
            }
        }
    }
    best.error = error_of(&best, points, count);
    return best;
}
