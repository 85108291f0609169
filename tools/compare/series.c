#include "tools/compare/series.h"

#include <math.h>
#include <stdlib.h>

#include "tools/base/arrays.h"

#define MEDIAN_STEP 0.954 /* the median distance of two normal values, in standard deviations */

void series_add(struct series *series, double value, int64_t index, int64_t count)
{
    int64_t part = index * SERIES_PARTS / count;
    series->count++;
    series->total += value;
    series->sums[part] += value;
    series->counts[part]++;
}

double series_error(const struct series *series)
{
    double steps[SERIES_PARTS];
    double last = 0;
    int parts = 0;
    for (int part = 0; part < SERIES_PARTS; part++) {
        if (series->counts[part] > 0) {
            double mean = series->sums[part] / series->counts[part];
            steps[parts++] = fabs(mean - last);
            last = mean;
        }
    }
    if (parts < SERIES_PARTS_MIN || series->total <= 0)
        return -1;
    qsort(steps + 1, (size_t)parts - 1, sizeof *steps, by_double); /* steps[0] is not a step */
    double median = (steps[parts / 2] + steps[(parts + 1) / 2]) / 2;
    return median / MEDIAN_STEP / sqrt(parts) / series_mean(series);
}

void pool_add(struct pool *pool, const struct series *series)
{
    double error = series_error(series);
    pool->count += series->count;
    pool->total += series->total;
    if (error >= 0) {
        pool->judged += series->total;
        pool->error += error * series->total;
    }
}

double pool_error(const struct pool *pool)
{
    return pool->judged > pool->total / 2 ? pool->error / pool->judged : -1;
}

double pool_noise(double a, const struct pool *of_a, double b, const struct pool *of_b)
{
    double error_a = pool_error(of_a);
    double error_b = pool_error(of_b);
    return fmax(NOISE_ERRORS * hypot(a * fmax(error_a, 0), b * fmax(error_b, 0)),
                (error_a < 0 || error_b < 0 ? NOISE_UNMEASURED : NOISE_MIN) * fmin(a, b));
}
