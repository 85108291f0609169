#include "fdtd-app/physics.h"

#include <math.h>

#define CPML_LAYERS 12
#define CPML_GRADING 3
#define CPML_ALPHA 0.01 /* the frequency shift, which keeps slow fields from building up */

#define PULSE_WIDTH 10.0 /* steps */
#define PULSE_DELAY (4 * PULSE_WIDTH)

static const int mode_numbers[3] = {1, 2, 3};

int cpml_layers(int n)
{
    return n / 4 < CPML_LAYERS ? n / 4 : CPML_LAYERS;
}

void cpml_coefficients(const struct slab *slab, enum field field, float *decay, float *gain)
{
    const double sigma_max = 0.8 * (CPML_GRADING + 1);
    for (int at = 0; at < slab->n; at++) {
        double position = at + (field == MAGNETIC ? 0.5 : 0);
        double inside = slab->layers - fmin(position, slab->n - position);
        double depth = inside > 0 ? inside / slab->layers : 0;
        double sigma = sigma_max * pow(depth, CPML_GRADING);
        double alpha = CPML_ALPHA * (1 - depth);
        double kept = exp(-(sigma + alpha) * COURANT);
        decay[at] = (float)kept;
        gain[at] = (float)(sigma / (sigma + alpha) * (kept - 1));
    }
}

float source_pulse(long step)
{
    double time = ((double)step - PULSE_DELAY) / PULSE_WIDTH;
    return fabs(time) <= PULSE_DELAY / PULSE_WIDTH ? (float)(-time * exp(-time * time)) : 0;
}

/* What a wave number becomes under the grid's central difference, halved. */
static double grid_sine(int n, enum axis axis)
{
    return sin(M_PI * mode_numbers[axis] / (2.0 * n));
}

double cavity_mode(int n, enum axis axis, int i, int j, int k)
{
    /* These amplitudes leave E without divergence on the grid. */
    const double amplitudes[3] = {1, 1, -(grid_sine(n, X) + grid_sine(n, Y)) / grid_sine(n, Z)};
    const int at[3] = {i, j, k};
    double value = amplitudes[axis];
    for (enum axis along = X; along <= Z; along++) {
        double wave_number = M_PI * mode_numbers[along] / n;
        value *=
            along == axis ? cos(wave_number * (at[along] + 0.5)) : sin(wave_number * at[along]);
    }
    return value;
}

double cavity_amplitude(int n, long steps)
{
    double sines = hypot(hypot(grid_sine(n, X), grid_sine(n, Y)), grid_sine(n, Z));
    double frequency = 2 * asin(COURANT * sines);
    return cos(frequency * ((double)steps + 0.5)) / cos(frequency / 2);
}
