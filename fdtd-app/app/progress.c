#include "fdtd-app/app/progress.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "fdtd-app/backends/device.h"
#include "fdtd-app/base/job.h"

#define TERMINAL_PERIOD_S 1
#define LOG_PERIOD_S 5 /* at first; it grows, so that a day's run logs under a hundred lines */
#define LOG_GROWTH 0.1

struct progress progress_start(long steps, bool is_quiet)
{
    struct progress progress = {steps, seconds_now(), INFINITY, isatty(STDERR_FILENO), false};
    if (job.rank == 0 && !is_quiet)
        progress.next = progress.start + (progress.is_in_place ? TERMINAL_PERIOD_S : LOG_PERIOD_S);
    return progress;
}

void progress_show(struct progress *progress, long steps_done)
{
    const double now = seconds_now();
    if (now < progress->next)
        return;
    const double share = (double)steps_done / (double)progress->steps;
    const long left = lround((now - progress->start) * (1 - share) / share);
    fprintf(stderr, "%sstep %ld of %ld (%.0f%%), %ld:%02ld:%02ld left%s",
            progress->is_in_place ? "\r" : "", steps_done, progress->steps, floor(100 * share),
            left / 3600, left / 60 % 60, left % 60, progress->is_in_place ? "\033[K" : "\n");
    progress->has_shown = true;
    progress->next =
        now + (progress->is_in_place ? TERMINAL_PERIOD_S
                                     : fmax(LOG_PERIOD_S, LOG_GROWTH * (now - progress->start)));
}

void progress_end(const struct progress *progress)
{
    if (progress->is_in_place && progress->has_shown)
        fputs("\r\033[K", stderr);
}
