/* Made-up CUDA events for a made spool, in microseconds. A call's id is its start. */
#ifndef TESTS_UNIT_MADE_TIMELINE_H
#define TESTS_UNIT_MADE_TIMELINE_H

#include "tests/unit/made_spool.h"
#include "tools/graph/links.h"

#define US INT64_C(1000)

void made_call(struct made_spool *spool, uint32_t thread, const char *name, int64_t start,
               int64_t end);

/* Its launch call takes 5. */
void made_kernel(struct made_spool *spool, uint32_t thread, int64_t launched, int64_t start,
                 int64_t end, uint32_t stream);

/* A call of thread 1 that takes 1, and always means the same event. */
void made_sync(struct made_spool *spool, int64_t start, enum sync_kind kind, uint32_t stream);

/* Thread 1 waits for the device. */
void made_wait(struct made_spool *spool, int64_t start, int64_t end);

struct made_run {
    struct made_spool *spool;
    struct run run;
    struct timeline *timeline;
    struct links *links; /* finished */
};

/* Imports the spool, which made_run_clear clears. */
void made_run_start(struct made_run *made, struct made_spool *spool);
void made_run_clear(struct made_run *made);

#endif
