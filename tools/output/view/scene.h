/* The whole timeline of a run, as rows of packed marks, before it is cut down to fit a page.
 *
 * Rows are filled one process at a time. Beyond some size they move to the scratch file. */
#ifndef WARPTRACE_OUTPUT_VIEW_SCENE_H
#define WARPTRACE_OUTPUT_VIEW_SCENE_H

#include "tools/analyses/analysis.h"
#include "tools/base/sequence.h"
#include "tools/output/view/marks.h"

/* One colour each, for a call and for the idle time that it causes. page/palette.js follows this
 * order. */
enum hue {
    HUE_KERNEL,
    HUE_COPY,
    HUE_HOST,
    HUE_LAUNCH,
    HUE_ALLOCATION,
    HUE_SYNC,
    HUE_MPI,
    HUE_OTHER,
    HUE_RANGE,
    HUE_COUNT
};

/* What many marks have in common. Texts are static or interned, and all but the name may be NULL.
 */
struct label {
    const char *name;
    const char *detail;
    const struct site *site;
    enum hue hue;
};

enum row_kind {
    ROW_RANGES,
    ROW_OPENACC,
    ROW_THREAD,
    ROW_IDLE,
    ROW_STREAM,
    ROW_MANAGED,
    ROW_MESSAGES, /* arrows between other rows */
    ROW_PATH
};

struct row {
    uint32_t id; /* from 1 */
    enum row_kind kind;
    const struct process *process; /* NULL for the critical path */
    char *title;
    struct mark_writer marks; /* whose bytes are NULL once they are spilled */
    uint64_t offset;          /* there */
    guint size;
};

struct scene {
    const struct run *timeline_run;
    int64_t from, until;  /* what --time leaves of the run */
    GPtrArray *rows;      /* by id, and so by process */
    struct groups places; /* the row of each thread, device and stream */
    struct groups labels;
    GArray *windows; /* that were recorded, as episodes, where a process has any */
    GArray *steady;  /* likewise the steady state of each */
    int64_t folded_threads, folded_streams, deep_ranges, unpaired;

    guint stored; /* rows before this one are complete */
    size_t held_bytes;
    struct sequence spilled; /* the bytes of the rows that are not held */
};

void scene_init(struct scene *scene, const struct selection *selection);
void scene_clear(struct scene *scene);

/* A time of that process, since the run began. */
int64_t scene_time(const struct scene *scene, const struct process *process, int64_t time);

/* False if a filter hides all of that stretch of the process's time. */
static inline bool scene_shows(const struct timeline *timeline, int64_t start, int64_t end)
{
    return spans_within(&timeline->hidden, start, end + 1) <= end - start;
}

struct row *scene_add_row(struct scene *scene, const struct process *process, enum row_kind kind,
                          const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Adds a mark whose times are on the clock of the row's process. */
void scene_add_mark(const struct scene *scene, struct row *row, struct mark mark);

/* Where the row of a thread, of a device's idle time or of a stream is kept. NULL until it is set.
 */
struct row **scene_place(struct scene *scene, const struct process *process, enum row_kind kind,
                         int64_t number);

/* For scene_place. */
static inline int64_t stream_number(int device, int stream)
{
    return (int64_t)device * (INT64_C(1) << 32) + stream;
}

/* The id of the row that shows such an episode best, or 0. */
uint32_t scene_row_of(const struct scene *scene, const struct episode *episode);

uint32_t scene_label(struct scene *scene, struct label label);
struct label scene_label_at(const struct scene *scene, uint32_t index);

/* Declares the rows so far complete. */
void scene_store(struct scene *scene);

/* The packed marks of a complete row. */
GBytes *scene_load(const struct scene *scene, const struct row *row);

/* host_rows.c and gpu_rows.c: the rows of one process, the host's first */
void host_rows_add(struct scene *scene, const struct timeline *timeline);
void gpu_rows_add(struct scene *scene, const struct timeline *timeline);

/* The name that the program gave a thread or a stream through NVTX, or NULL. Interned. */
const char *host_rows_given_name(const struct timeline *timeline, const char *kind, int64_t handle);

/* The colour of an idle cause, by its name. */
enum hue gpu_rows_cause_hue(const char *cause);

#endif
