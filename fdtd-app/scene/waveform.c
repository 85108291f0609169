#include "fdtd-app/scene/waveform.h"

#include <math.h>

#define WIDTHS_TO_PEAK 4 /* the pulse starts at 1e-7 of its height */
#define RAMP_PERIODS 6

static double carrier(const struct source *source)
{
    return (source->band.low + source->band.high) / 2;
}

static double width(const struct source *source)
{
    return 4 / (source->band.high - source->band.low);
}

/* The peak falls on a step, so that the samples sum to 0. */
double waveform_steps(const struct scene *scene, const struct source *source)
{
    return 2 * ceil(WIDTHS_TO_PEAK * width(source) / scene->courant);
}

double waveform_rise_steps(const struct scene *scene, const struct source *source)
{
    const double peak = waveform_steps(scene, source) / 2;
    return isinf(peak) ? 2 * M_PI * RAMP_PERIODS / carrier(source) / scene->courant : peak;
}

double waveform_at(const struct scene *scene, const struct source *source, double step)
{
    double peak = waveform_steps(scene, source) / 2;
    if (isinf(peak)) {
        double phase = carrier(source) * step * scene->courant;
        double ramp = sin(M_PI / 2 * fmin(phase / (2 * M_PI * RAMP_PERIODS), 1));
        return source->amplitude * ramp * ramp * sin(phase);
    }
    if (fabs(step - peak) >= peak)
        return 0;
    double time = (step - peak) * scene->courant;
    return source->amplitude * sin(carrier(source) * time) * exp(-pow(time / width(source), 2));
}

double waveform_spectrum(const struct source *source, double frequency)
{
    double below = exp(-pow((frequency - carrier(source)) * width(source) / 2, 2));
    double above = exp(-pow((frequency + carrier(source)) * width(source) / 2, 2));
    return fabs(source->amplitude) * sqrt(M_PI) * width(source) / 2 * (below - above);
}

double waveform_share(const struct source *source, double frequency)
{
    return waveform_spectrum(source, frequency) / waveform_spectrum(source, carrier(source));
}

double waveform_top(const struct source *source)
{
    return carrier(source) + 2 * WIDTHS_TO_PEAK / width(source);
}
