/* The time signal of a source. It is either a sine that is switched on smoothly, or a Gaussian
 * pulse. The pulse leaves no charge behind, and its spectrum falls to 1/e of the peak at the ends
 * of its band. */
#ifndef FDTD_SCENE_WAVEFORM_H
#define FDTD_SCENE_WAVEFORM_H

#include "fdtd-app/scene/scene.h"

/* `step` need not be whole. */
double waveform_at(const struct scene *scene, const struct source *source, double step);

/* Returns the number of steps after which the signal stays 0. It is infinite for a steady wave. */
double waveform_steps(const struct scene *scene, const struct source *source);

/* Returns the number of steps after which the signal grows no stronger. */
double waveform_rise_steps(const struct scene *scene, const struct source *source);

/* The functions below are only for pulses. */

/* Returns the magnitude of the Fourier transform, the integral of waveform * exp(i w t). */
double waveform_spectrum(const struct source *source, double frequency);

/* Returns that magnitude divided by the magnitude in the middle of the band. */
double waveform_share(const struct source *source, double frequency);

/* Returns the frequency above which the spectrum is lost in rounding. */
double waveform_top(const struct source *source);

#endif
