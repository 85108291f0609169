/* What can be wrong with a copy. transfers.c goes through the copies, repeats.c follows their
 * data, and problems.c makes remedies and findings of both. */
#ifndef WARPTRACE_ANALYSES_TRANSFERS_PROBLEMS_H
#define WARPTRACE_ANALYSES_TRANSFERS_PROBLEMS_H

#include "tools/analyses/common/tally.h"

enum problem {
    PROBLEM_NONE,
    PROBLEM_PAGEABLE,
    PROBLEM_SMALL,
    PROBLEM_NOT_OVERLAPPED,
    PROBLEM_UNCHANGED, /* by its hash */
    PROBLEM_SUSPECT,   /* of that, by its addresses */
    PROBLEM_MAPPED,    /* by an OpenACC construct, each time that it runs */
    PROBLEM_STAGED,
    PROBLEM_COUNT
};

struct link_rate { /* of pinned copies */
    double bytes_per_second;
    const char *source; /* in words */
};

/* One copy, and what is known around it. */
struct transfer {
    const struct timeline *timeline;
    const struct work *work;
    int64_t cost_ns; /* in which it, or its blocking call, ran with no kernel beside it */
    bool is_one_off;
    struct link_rate rate;
};

struct sums {
    int64_t count, bytes, copy_ns, cost_ns;
};

static inline void sums_add(struct sums *sums, const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    *sums =
        (struct sums){sums->count + 1, sums->bytes + work->copy->bytes,
                      sums->copy_ns + work->end - work->start, sums->cost_ns + transfer->cost_ns};
}

/* repeats.c: for one process, whose copies must be shown to it in order */

struct repeats *repeats_new(const struct timeline *timeline);
void repeats_free(struct repeats *repeats);

/* True if an MPI call sends from or receives into the copy's buffer. */
bool repeats_is_staged(struct repeats *repeats, const struct work *copy);

/* PROBLEM_NONE, _UNCHANGED, _SUSPECT or _MAPPED. */
enum problem repeats_judge(struct repeats *repeats, const struct work *copy);

/* True if staged copies have filled or emptied the message's buffer. Only after the last copy. */
bool repeats_carries(struct repeats *repeats, const struct message *message);

/* problems.c */

struct problems *problems_new(void);
void problems_add(struct problems *problems, enum problem problem, const struct transfer *transfer);

/* A staged message that could go from GPU to GPU within one host. */
void problems_add_message(struct problems *problems, const struct call *done, int64_t bytes,
                          struct link_rate rate);

/* After the last copy of each device. */
void problems_end_device(struct problems *problems, int64_t kernel_ns);

/* Frees them. */
void problems_finish(struct problems *problems, struct analysis_results *results);

#endif
