/* What must be known of all exports before one is converted: their processes, the run that each
 * belongs to, and the members of the communicators. Texts are interned. */
#ifndef WARPTRACE_IMPORT_NSYS_SURVEY_H
#define WARPTRACE_IMPORT_NSYS_SURVEY_H

#include "tools/import/writer.h"

#define EXPORT_TIME_MAX \
    (INT64_MAX / 4) /* a later time is damage; this keeps sums from overflowing */
#define DATE_MIN INT64_C(1000000000000000000) /* a later time is a date, from --ts-normalize */

struct comm {
    int64_t id;          /* the column `comm` of comm_op */
    GHashTable *members; /* world rank + 1, by rank in it; NULL for the world */
    int size;
};

/* From this time on, the handle stands for a communicator, until the handle is used for another. */
struct comm_creation {
    int64_t time, handle, parent;
    int own_rank, size; /* -1 and 0 for a duplicate */
    int64_t root, serial;
    const struct comm *comm; /* NULL if it is unknown */
};

/* A process with events of CUDA, MPI, NVTX or OpenACC. */
struct export_process {
    int64_t key;         /* the column `process` */
    int64_t first, last; /* the times of its events, before the shift */
    int rank;            /* or -1 */
    GArray *creations;   /* struct comm_creation, by time */
};

struct export
{
    const char *path, *host, *run;
    const char *database; /* the scratch file that it is converted into */
    int64_t date;         /* the date of its time 0, in nanoseconds since 1970 */
    int64_t shift;        /* is added to its times, to make them positive and small */
    int world_size;       /* or 0 */
    GArray *processes;
};

/* Fills in an export of which only `path` and an empty `processes` are set. */
bool survey_read(struct export *export, GError **error);
void survey_clear(struct export *export);

/* Sorts the exports, and sets their run, their world_size and the communicators of their creations.
 * The communicators belong to the pool that is returned. */
GPtrArray *survey_join(GArray *exports);

/* The world rank of a member, or -1 if it is unknown. `comm` may be NULL. */
int comm_world_rank(const struct comm *comm, int rank);

#endif
