/* Shows the progress of a long run on standard error. On a terminal it updates one line, and
 * otherwise it prints a line from time to time. */
#ifndef FDTD_APP_PROGRESS_H
#define FDTD_APP_PROGRESS_H

#include <stdbool.h>

struct progress {
    long steps;
    double start, next; /* seconds */
    bool is_in_place, has_shown;
};

struct progress progress_start(long steps, bool is_quiet);
void progress_show(struct progress *progress, long steps_done);
void progress_end(const struct progress *progress);

#endif
