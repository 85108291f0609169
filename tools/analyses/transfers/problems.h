/* The parts of the transfer analysis: transfers.c goes through the copies, buffers.c follows their
 * data, and problems.c makes the remedies and findings. */
#ifndef WARPTRACE_ANALYSES_TRANSFERS_PROBLEMS_H
#define WARPTRACE_ANALYSES_TRANSFERS_PROBLEMS_H

#include "tools/analyses/common/totals.h"

enum problem {
    PROBLEM_NONE,
    PROBLEM_PAGEABLE,
    PROBLEM_SMALL,
    PROBLEM_NOT_OVERLAPPED,
    PROBLEM_UNCHANGED, /* the hash shows that the same data was copied before */
    PROBLEM_SUSPECT,   /* only the addresses suggest that */
    PROBLEM_MAPPED,    /* an OpenACC construct copies its arrays each time that it runs */
    PROBLEM_STAGED,    /* the copy only serves an MPI message */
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
    int64_t cost_ns; /* the time in which the copy, or its blocking call, overlaps no kernel */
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

/* Follows the data of one process. It must be given the copies in order. */
struct buffers {
    const struct timeline *timeline;
    struct groups all;
    struct spans sent, received, downloaded, staged; /* ranges of host addresses */
};

struct buffers buffers_new(const struct timeline *timeline);
void buffers_clear(struct buffers *buffers);

/* True if an MPI call sends from or receives into the copy's buffer. */
bool buffers_is_staged(struct buffers *buffers, const struct work *copy);

/* Returns PROBLEM_NONE, PROBLEM_UNCHANGED, PROBLEM_SUSPECT or PROBLEM_MAPPED. */
enum problem buffers_classify(struct buffers *buffers, const struct work *copy);

/* True if staged copies have filled or emptied the message's buffer. Seal `staged` first. */
bool buffers_carries(const struct buffers *buffers, const struct message *message);

struct problems { /* A zeroed struct is empty. */
    struct groups groups;
    struct groups host_arrays;      /* the group that first copied each array of OpenACC */
    struct copy_group *last_series; /* of small copies */
    GArray *pinned;                 /* the current device's transfers that could overlap kernels */
};
void problems_add(struct problems *problems, enum problem problem, const struct transfer *transfer);

/* Adds a staged message that could go from GPU to GPU within one host. */
void problems_add_message(struct problems *problems, const struct call *done, int64_t bytes,
                          struct link_rate rate);

/* Call this after the last copy of each device. */
void problems_end_device(struct problems *problems, int64_t kernel_ns);

/* Makes the findings, and clears the problems. */
void problems_finish(struct problems *problems, struct analysis_results *results);

#endif
