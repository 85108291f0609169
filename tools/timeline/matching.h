/* Matches the sends of a run to its receives, from the databases alone.
 *
 * MPI delivers the messages of one sender, communicator and tag in order, to the receives in the
 * order in which they were posted. A pair is handed over, and forgotten, as soon as both of its
 * processes have been added, so only the messages to and from ranks yet to come stay in memory.
 *
 * This is for drawing messages, so it knows each call as recorded. replay/messages.c pairs by the
 * same rule, but keeps only nodes of the graph, in a quarter of the bytes and on disk. db/clocks.c
 * runs before both and needs only bounds, so it takes receives in the order in which they ended. */
#ifndef WARPTRACE_TIMELINE_MATCHING_H
#define WARPTRACE_TIMELINE_MATCHING_H

#include "tools/trace/trace.h"

/* The call that posted a send, or completed a receive. Times are on its process's own clock. */
struct message_end {
    const struct process *process;
    int64_t call;       /* its id in mpi_call */
    int64_t start, end; /* equal if it never returned */
    uint32_t thread;
};

struct message_pair {
    struct message_end send, receive;
    int64_t bytes; /* as delivered */
    int tag;
};

typedef void pair_taker(void *state, const struct message_pair *pair);

struct pairing *pairing_new(const struct run *run, pair_taker *take, void *state);

/* Once for each process of the run, in any order. Pairs come in no order of time. Only all
 * messages tell their order, so a filter on the connection does not hide any. */
void pairing_add(struct pairing *pairing, struct db *db, const struct process *process);

/* Frees the pairing. Returns how many sends and receives were left without a partner: because a
 * rank died or is missing, or because lost records make the order unsure. */
int64_t pairing_finish(struct pairing *pairing);

#endif
