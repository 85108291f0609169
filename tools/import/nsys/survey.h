/* What must be known of all exports before one is converted: their processes, the run that each
 * belongs to, and the members of the communicators. Texts are interned. */
#ifndef WARPTRACE_IMPORT_NSYS_SURVEY_H
#define WARPTRACE_IMPORT_NSYS_SURVEY_H

#include "tools/trace/trace.h"

#define ID_MASK ((UINT64_C(1) << 53) - 1)     /* exact as a JSON number */
#define DATE_MIN INT64_C(1000000000000000000) /* a later time is a date, from --ts-normalize */

struct comm {
    int64_t id;          /* as in mpi_message */
    GHashTable *members; /* world rank + 1, by rank in it; NULL for the world */
    int size;
};

/* A handle stands for a communicator from this time until it is born again. */
struct birth {
    int64_t time, handle, parent;
    int own_rank, size; /* -1 and 0 for a duplicate */
    int64_t root, serial;
    const struct comm *comm; /* NULL if it is unknown */
};

/* A process with events of CUDA, MPI, NVTX or OpenACC. */
struct subject {
    int64_t key; /* the column `process` */
    int64_t first, last;
    int rank; /* or -1 */
    GArray *births;
};

struct export
{
    const char *path, *host, *run;
    const char *database; /* the scratch file that it is converted into */
    int64_t date;         /* of its time 0, in nanoseconds since 1970 */
    int64_t shift;        /* to add to its times, which makes them positive and small */
    int world_size;       /* or 0 */
    GArray *subjects;
};

/* Fills in an export of which only `path` is set. */
bool survey_read(struct export *export, GError **error);
void survey_clear(struct export *export);

/* Sorts the exports, and sets their run, their world_size and the communicators of their births.
 * Those belong to the array that is returned. */
GPtrArray *survey_join(GArray *exports);

/* -1 if it is unknown. */
int comm_world_rank(const struct comm *comm, int rank);

#endif
