/* The steps of reading a timeline, in their order. The first two run at once, so they must touch
 * different things. */
#ifndef WARPTRACE_TIMELINE_READER_H
#define WARPTRACE_TIMELINE_READER_H

#include "tools/base/arrays.h"
#include "tools/db/schema.h"
#include "tools/timeline/timeline.h"

enum api {
    API_CUDA,
    API_MPI
};

struct reader {
    struct timeline *timeline;
    int64_t base;
    GHashTable *strings;
    struct db *second_db; /* for work_read */
    GArray *indices[2];   /* by API: where each call's id went */
    guint last_found[2];
};

struct shared_copy {
    struct group_key key;
    struct copy copy;
};

/* timeline.c: an empty one, which still needs its sites */
struct timeline *timeline_new(struct db *db, const struct process *process);

#define READ(reader, sql) DB_QUERY((reader)->timeline->db, sql, INT((reader)->base))

/* calls.c */
void calls_read(struct reader *reader);

/* The call that the row of this id is part of, or NULL. */
struct call *calls_find(struct reader *reader, enum api api, int64_t id);

/* work.c: work, and what else refers to calls. It holds their ids until it is joined to them. */
void work_read(struct reader *reader);
void work_join(struct reader *reader);
const struct copy *timeline_share_copy(struct timeline *timeline, struct copy copy);

/* classify.c: sets the calls' kinds, the work's is_batched and has_company, and steady state */
void timeline_classify(struct timeline *timeline);

/* threads.c: fills `unknown`, links the threads, and sets the calls' stretch and is_doubtful */
void timeline_link(struct timeline *timeline);

#endif
