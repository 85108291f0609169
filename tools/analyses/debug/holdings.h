/* The device and managed memory of a process, by the call path that allocated it. */
#ifndef WARPTRACE_ANALYSES_DEBUG_HOLDINGS_H
#define WARPTRACE_ANALYSES_DEBUG_HOLDINGS_H

#include "tools/analyses/debug/job.h"

struct holding { /* keyed by site */
    struct group_key key;
    int64_t stack; /* one that has this site */
    int64_t live_bytes, peak_bytes;
    GArray *calls;      /* int64_t: the ids of those that allocated, ascending */
    GArray *live_calls; /* likewise, for what is live */
};

struct holdings {
    struct groups sites; /* the most live bytes first */
    int64_t live_bytes, peak_bytes;
};

/* As they stood at that time. */
struct holdings holdings_read(struct reading *reading, int64_t until);
void holdings_clear(struct holdings *holdings);

/* exhaustion.c: adds to the finding about a failed call, by its id and time, and to its message */
void exhaustion_tell(struct finding *finding, const struct job *job,
                     const struct standing *standing, int64_t call, int64_t time, GString *message);

/* callers.c */

enum caller {
    CALLER_PROGRAM,
    CALLER_UNKNOWN, /* there is no stack, or it runs through a library without lines */
    CALLER_RUNTIME  /* of OpenACC or MPI, cuBLAS, PyTorch and the like */
};

/* Who made the CUDA call with this stack. */
enum caller caller_of(struct reading *reading, int64_t stack);

#endif
