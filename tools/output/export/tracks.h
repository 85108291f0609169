/* Places slices on the tracks of a Trace Event file, where those of one track must nest.
 *
 * A row, such as a stream, has one track, and gets more for slices that overlap. Its slices must
 * come by start, and the longer first. A track's id is unique in the file. */
#ifndef WARPTRACE_OUTPUT_EXPORT_TRACKS_H
#define WARPTRACE_OUTPUT_EXPORT_TRACKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define LANES_MAX 64

enum stacking {
    STACK_ALWAYS, /* on one track, as a thread's calls */
    STACK_IF_INSIDE,
    STACK_NEVER
};

struct track_lane {
    int id;       /* 0 until the caller has named it */
    GArray *ends; /* of the open slices */
};

/* `lanes` is an array of struct track_lane, from tracks_new_row. Where a slice fits on no track,
 * `end` is moved back until it does. */
struct track_lane *tracks_place(GArray *lanes, enum stacking stacking, int64_t start, int64_t *end);

GArray *tracks_new_row(void);

#endif
