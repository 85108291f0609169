/* What the timeline draws, and how that is packed into bytes. page/slices.js unpacks it.
 *
 * Times are nanoseconds since the run began. A row's slices come in order of start, and may
 * overlap. Each is a run of LEB128 numbers: label and flags, start after the previous one,
 * duration, and then what the flags announce. */
#ifndef WARPTRACE_OUTPUT_VIEW_SLICES_H
#define WARPTRACE_OUTPUT_VIEW_SLICES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SLICE_TIME_MAX (INT64_C(1) << 52) /* 52 days; JavaScript's numbers are exact below that */

struct slice {
    int64_t start, end; /* first, for by_int64 */
    uint32_t label;
    uint32_t count;    /* above 1 in a bundle, which stands for so many events */
    int64_t busy_ns;   /* in a bundle, the sum of those events' durations */
    uint32_t from, to; /* the id of the row that launched or sent it, and of its target; or 0 */
    int64_t lead_ns;   /* with `from`: how long before its start it was launched */
    int64_t bytes;
};

struct slice_writer {
    GByteArray *bytes;
    int64_t time;
    uint64_t count;
};

struct slice_reader {
    const uint8_t *at, *end;
    int64_t time;
};

void number_write(GByteArray *bytes, uint64_t number);

/* A slice that starts before the previous one is moved to the start of that slice. */
void slice_write(struct slice_writer *writer, const struct slice *slice);

/* False at the end. */
bool slice_read(struct slice_reader *reader, struct slice *slice);

#endif
