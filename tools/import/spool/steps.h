/* What MPI calls did to requests, collected in any order and handed back in order of time.
 *
 * MPI reuses a handle as soon as its request is done, perhaps on another thread. So a posting
 * counts from the end of its call, and a completion from the start of its call. Steps of equal time
 * keep the order in which they came.
 *
 * The steps wait in a temporary table, which SQLite moves to a nameless file when it grows. Memory
 * holds about one block of them for each thread. */
#ifndef WARPTRACE_IMPORT_SPOOL_STEPS_H
#define WARPTRACE_IMPORT_SPOOL_STEPS_H

#include "libtrace/format/records.h"
#include "tools/import/writer.h"

enum step_kind {
    STEP_BLOCKING,   /* posted and completed by one call */
    STEP_UNFINISHED, /* posted by a call that never returned */
    STEP_ACTIVE,
    STEP_PERSISTENT,
    STEP_STARTED,
    STEP_READY,
    STEP_CANCELLED,
    STEP_FREED,
    STEP_DONE,
    STEP_UNSEEN,
    STEP_AWAITED /* by a call that never returned */
};

struct request_step {
    uint16_t kind;     /* enum step_kind */
    bool is_second;    /* the second of two active posts under one handle */
    bool lacks_status; /* see REQUEST_WITHOUT_STATUS */
    uint32_t variable; /* see struct mpi_request_record */
    int64_t call, start, end;
    uint64_t handle;
    struct mpi_post post;
    struct mpi_done_record done;
};

/* Call it once for a database. The writer's pool owns the result. */
struct steps *steps_new(struct writer *writer);

void steps_add(struct steps *steps, const struct request_step *step);

/* A step is valid only during the call of `take`. */
void steps_replay(struct steps *steps, void (*take)(void *state, const struct request_step *step),
                  void *state);

#endif
