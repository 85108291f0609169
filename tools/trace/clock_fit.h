/* Fits an offset and a drift to each of several clocks, so that nothing arrives before it was sent.
 * Clock 0 is the reference. Times are nanoseconds from any origin near them. */
#ifndef WARPTRACE_TRACE_CLOCK_FIT_H
#define WARPTRACE_TRACE_CLOCK_FIT_H

#include <glib.h>

#define DRIFT_MAX 1e-3 /* twice what the kernel lets NTP slew */

/* A clock's time t is t + offset + drift * t on the reference. */
struct clock_line {
    double offset, drift;
    double error; /* the largest during the messages; infinite if they give no bound */
};

struct clock_fit;

struct clock_fit *clock_fit_new(int clocks);

/* Records that an event at `sent` on one clock caused an event at `received` on another. */
void clock_fit_add(struct clock_fit *fit, int from, double sent, int to, double received);

/* Fills a line for each clock and frees the fit. Returns by how much a message still arrives
 * early, which is 0 unless a clock has changed its pace. */
double clock_fit_solve(struct clock_fit *fit, struct clock_line *lines);

#endif
