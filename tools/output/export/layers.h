/* What a Trace Event file shows of a process, as queries. */
#ifndef WARPTRACE_OUTPUT_EXPORT_LAYERS_H
#define WARPTRACE_OUTPUT_EXPORT_LAYERS_H

#include "tools/db/db.h"
#include "tools/output/export/tracks.h"

/* The columns of each query. Those after them are arguments, under their names. */
enum layer_column {
    COLUMN_START,
    COLUMN_DURATION, /* NULL if it never ended, and -1 for an instant */
    COLUMN_NAME,     /* a text, or the id of a string */
    COLUMN_CATEGORY,
    COLUMN_ROW, /* two numbers that tell the layer's rows apart */
    COLUMN_SUBROW,
    COLUMN_STACK,
    COLUMN_LAUNCH_THREAD, /* NULL without a launch to draw an arrow from */
    COLUMN_LAUNCH_START,
    COLUMN_ARGUMENTS
};

struct layer {
    const char *slices; /* in the order that tracks.h needs; ?1 is the process's base */
    const char *title;  /* of the row that ?2 and ?3 name */
    enum stacking stacking;
    bool has_calls; /* the row is a thread, and arrows start and end on it */
};

/* Ends with a zeroed one. The layer with the calls comes before those with launches. */
extern const struct layer layers[];

#endif
