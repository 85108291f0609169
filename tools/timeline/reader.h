/* The steps of reading a timeline, in their order. calls_read and work_read run at the same time,
 * so they must change different members. */
#ifndef WARPTRACE_TIMELINE_READER_H
#define WARPTRACE_TIMELINE_READER_H

#include "tools/base/arrays.h"
#include "tools/timeline/timeline.h"
#include "tools/trace/sampled_steps.h"

#define CLOCK_SLACK_NS 100000 /* by which GPU work may seem to start before its call */

struct reader {
    struct timeline *timeline;
    struct db *db;
    int64_t base;
    struct lookup *lookup;
    GArray *call_ids;                /* says which call each row of api_call has become a part of */
    GArray *addresses;               /* struct copy_addresses, by id */
    guint last_call, last_addresses; /* the indices that were found last in those two */
};

struct copy_addresses { /* from a row of api_call */
    uint32_t id;
    uint64_t source, destination;
};

struct shared_copy {
    struct group_key key;
    struct copy copy;
};

static inline bool times_are_valid(int64_t start, int64_t duration)
{
    return start > 0 && duration > 0 && start < TIME_MAX && duration < DURATION_MAX;
}

/* The earliest start of a call's GPU work that can be true. `call_start` is 0 if it is unknown. */
static inline int64_t earliest_start(const struct process *process, int64_t call_start)
{
    return call_start ? call_start - CLOCK_SLACK_NS : process->start;
}

static inline int16_t device_or_unknown(int64_t device)
{
    return (int16_t)(device >= 0 && device <= INT16_MAX ? device : DEVICE_UNKNOWN);
}

static inline uint32_t green_context_of(int64_t handle)
{
    return (uint32_t)handle ^ (uint32_t)((uint64_t)handle >> 32);
}

/* timeline.c: returns an empty timeline. */
struct timeline *timeline_new(struct db *db, const struct process *process);

void timeline_add_stream(struct timeline *timeline, int stream, struct stream_facts facts);

/* Counts the pieces of work in an array that start before `time`. */
guint work_count_before(const GArray *work, int64_t time);

/* Compares two ranges, two host samples or two waits. */
int by_thread_and_time(gconstpointer a, gconstpointer b);

/* calls.c */
void calls_read(struct reader *reader);

/* Takes the id of a row of api_call to a number for timeline_call, which is 0 if there is none. */
uint32_t calls_find(struct reader *reader, int64_t id);

/* The addresses that were given to a copy call. They are 0 if unknown. */
struct copy_addresses calls_find_addresses(struct reader *reader, int64_t id);

/* work.c: work_read reads the work, synchronizations and messages, which hold the ids of
 * their calls for now. work_join adds the copies' addresses and the frees, and replaces the ids. */
void work_read(struct timeline *timeline, struct db *db);
void work_join(struct reader *reader);

/* samples.c: reads the samples and the waits of the host. */
void samples_read(struct reader *reader);

/* nccl.c: must follow work_join. */
void nccl_read(struct reader *reader);

/* host_functions.c: must follow work_join. */
void host_functions_read(struct reader *reader);

/* classify.c: sets the kinds and flags of calls and work. */
void timeline_classify(struct timeline *timeline);

/* steady.c: sets steady state and `steps`, and marks the first launch of each kernel as loading. */
void timeline_find_steady_state(struct timeline *timeline);

/* ordering.c: finds the waits on which work of another stream or GPU may depend. */
void timeline_find_ordering_waits(struct timeline *timeline);

/* threads.c: fills `unknown`, links the threads, and sets each call's stretch and is_doubtful. */
void timeline_link(struct timeline *timeline);

/* unseen.c: fills `unseen` of the timeline and of its devices, and may extend steady state. */
void timeline_find_unseen_work(struct timeline *timeline);

#endif
