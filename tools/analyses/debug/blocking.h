/* Who waits for whom in MPI, and which ranks nobody can release any more.
 *
 * A blocked thread has *needs*, each of which one rank out of a set must meet. A rank is *stuck* if
 * each of its blocked threads has a need that only stuck ranks can meet. Where the trace leaves a
 * choice, the need is taken to be the weaker one, so that no deadlock is made up. */
#ifndef WARPTRACE_ANALYSES_DEBUG_BLOCKING_H
#define WARPTRACE_ANALYSES_DEBUG_BLOCKING_H

#include "tools/analyses/debug/collectives.h"

struct need {
    const struct operation *operation; /* NULL for MPI_Finalize and for polls of MPI_Iprobe */
    GPtrArray *others;                 /* standings; not empty */
    bool needs_all;                    /* of them; else any one will do */
};

struct block { /* of a thread */
    const struct thread *thread;
    GArray *needs;  /* not empty */
    bool needs_all; /* of them; else any one will do */
};

struct blocked_rank {
    GArray *blocks;
    bool is_stuck;
    bool has_idle_threads; /* that have communicated, and are outside MPI */
};

struct blocking {
    const struct job *job;
    struct blocked_rank *ranks; /* by world rank */
};

/* After mail_match and collectives_compare. */
struct blocking blocking_new(const struct job *job, const struct collectives *collectives);
void blocking_clear(struct blocking *blocking);

/* NULL for a process that is no rank, or has no blocked thread. */
const struct blocked_rank *blocking_of(const struct blocking *blocking,
                                       const struct standing *standing);

bool blocking_is_stuck(const struct blocking *blocking, const struct standing *standing);

/* True if only stuck ranks can meet it. */
bool need_is_hopeless(const struct blocking *blocking, const struct need *need);

/* "a message from rank 1 with tag 7", "ranks 2-3 to call it too". Interned. */
const char *need_in_words(const struct job *job, const struct need *need);

#endif
