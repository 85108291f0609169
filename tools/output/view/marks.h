/* What the timeline draws, and how that is packed into bytes. page/marks.js unpacks it.
 *
 * Times are nanoseconds since the run began. A row's marks come in order of start, and may overlap.
 * Each is a run of LEB128 numbers: label and flags, start after the previous one, duration, and
 * then what the flags announce. */
#ifndef WARPTRACE_OUTPUT_VIEW_MARKS_H
#define WARPTRACE_OUTPUT_VIEW_MARKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MARK_TIME_MAX (INT64_C(1) << 52) /* 52 days; JavaScript's numbers are exact below that */

struct mark {
    int64_t start, end;
    uint32_t label;
    uint32_t count;    /* above 1 in a bundle, which stands for so many events */
    int64_t busy_ns;   /* of a bundle: the sum of their durations */
    uint32_t from, to; /* rows, by id, or 0: where it was launched or sent, and where it leads */
    int64_t lead_ns;   /* with `from`: how long before its start it was launched */
    int64_t bytes;
};

struct mark_writer {
    GByteArray *bytes;
    int64_t time;
    uint64_t count;
};

struct mark_reader {
    const uint8_t *at, *end;
    int64_t time;
};

void number_write(GByteArray *bytes, uint64_t number);

/* A mark that starts before the previous one is moved up to it. */
void mark_write(struct mark_writer *writer, const struct mark *mark);

/* False at the end. */
bool mark_read(struct mark_reader *reader, struct mark *mark);

#endif
