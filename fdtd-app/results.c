#include "fdtd-app/results.h"

#include <math.h>
#include <string.h>

#include "fdtd-app/physics.h"
#include "fdtd-app/ranges.h"

struct sums {
    uint64_t checksum;
    double squares;
    double along_mode, mode_squares, worst_error;
};

/* Summing a hash of each value makes the result the same however the grid is cut. */
static uint64_t hash_value(uint64_t place, float value)
{
    uint32_t bits = 0;
    if (value != 0) /* -0 and 0 are one value */
        memcpy(&bits, &value, sizeof bits);
    uint64_t hash = (place * UINT64_C(0x9e3779b97f4a7c15)) ^ bits;
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

static void add_component(const struct solver *solver, enum field field, enum axis axis,
                          const float *values, struct sums *sums)
{
    const struct slab *slab = &solver->slab;
    const bool has_mode = solver->options->cavity && field == ELECTRIC;
    const double amplitude = cavity_amplitude(slab->n, solver->options->steps);
    const uint64_t n = (uint64_t)slab->n;
    uint64_t place = ((field * 3 + axis) * n + (uint64_t)slab->z_offset) * n * n;
    for (int k = slab->z_offset; k < slab->z_offset + slab->planes; k++) {
        for (int j = 0; j < slab->n; j++, values += slab->pitch) {
            for (int i = 0; i < slab->n; i++) {
                sums->checksum += hash_value(place++, values[i]);
                sums->squares += (double)values[i] * values[i];
                if (has_mode) {
                    double mode = cavity_mode(slab->n, axis, i, j, k);
                    sums->along_mode += mode * values[i];
                    sums->mode_squares += mode * mode;
                    sums->worst_error = fmax(sums->worst_error, fabs(values[i] - amplitude * mode));
                }
            }
        }
    }
}

struct results results_measure(const struct solver *solver)
{
    const struct backend *backend = solver->options->backend;
    struct sums sums = {0};
    RANGE_PUSH("results");
    for (enum field field = MAGNETIC; field <= ELECTRIC; field++) {
        for (enum axis axis = X; axis <= Z; axis++) {
            struct window window = slab_window(&solver->slab, field, axis, 0, solver->slab.planes);
            backend->open_window(&window);
            backend->download(&window, 1);
            backend->wait_for_copies();
            add_component(solver, field, axis, window.host, &sums);
            backend->close_window(&window);
        }
    }
    struct results results = {0};
    results.checksum = job_wrapping_sum(sums.checksum);
    results.energy = job_sum(sums.squares) / 2;
    if (solver->options->cavity) {
        results.mode_amplitude = job_sum(sums.along_mode);
        results.mode_amplitude /= job_sum(sums.mode_squares);
        results.mode_error = job_max(sums.worst_error);
    }
    RANGE_POP();
    return results;
}
