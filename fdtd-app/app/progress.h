/* Tells on standard error how far a long run is: in place on a terminal, else a line now and then.
 */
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
