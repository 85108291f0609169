/* How a source varies in time: a Gaussian pulse that leaves no charge behind, with 1/e of its peak
 * amplitude at the ends of its band, or a sine that is switched on smoothly. */
#ifndef FDTD_SCENE_WAVEFORM_H
#define FDTD_SCENE_WAVEFORM_H

#include "fdtd-app/scene/scene.h"

/* `step` need not be whole. */
double waveform_at(const struct scene *scene, const struct source *source, double step);

/* After how many steps it is 0 for good. Infinite for a steady wave. */
double waveform_steps(const struct scene *scene, const struct source *source);

/* The rest is for pulses. */

/* The size of its Fourier transform, the integral of waveform * exp(i w t). */
double waveform_spectrum(const struct source *source, double frequency);

/* That, against its size in the middle of the band. */
double waveform_share(const struct source *source, double frequency);

/* Above this the spectrum is lost in rounding. */
double waveform_top(const struct source *source);

#endif
