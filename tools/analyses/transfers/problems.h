/* The parts of the transfer analysis: transfers.c goes through the copies, buffers.c follows their
 * data, link.c has the rates and costs, problems.c makes the remedies, copy_groups.c joins the
 * copies that one fix covers, and findings.c describes them. */
#ifndef WARPTRACE_ANALYSES_TRANSFERS_PROBLEMS_H
#define WARPTRACE_ANALYSES_TRANSFERS_PROBLEMS_H

#include "tools/analyses/common/totals.h"

#define RATE_SAMPLE_BYTES (8 << 20) /* A pinned copy this large shows the link's rate. */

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

enum rate_source {
    RATE_ASSUMED,
    RATE_OF_LINK, /* from its nominal rate */
    RATE_OF_HOST, /* from the calibration */
    RATE_OF_RUN   /* from the program's own pinned copies */
};

struct link_rate { /* of pinned copies */
    double bytes_per_second;
    enum rate_source source;
};

/* One copy, and what is known around it. */
struct transfer {
    const struct timeline *timeline;
    const struct device *device;
    const struct work *work;
    int64_t cost_ns;    /* the time in which the copy, or its blocking call, overlaps no kernel */
    int64_t covered_ns; /* of the copy and its call, without a wait for earlier work */
    bool is_one_off;
    bool is_first_download; /* to this host address */
    bool is_repeated;       /* an earlier copy had these addresses and this size */
    bool in_data_region;    /* of OpenACC */
    struct link_rate rate;
};

struct link_rate link_rate_of(const struct timeline *timeline, const struct device *device,
                              enum copy_direction direction);
const char *rate_source_name(enum rate_source source);

/* The time that the copy's bytes take from or to pageable memory that is not fresh. */
double pageable_ns(const struct transfer *transfer);

/* The nanoseconds that it takes to pin and unpin so many bytes of the copy's host buffer. */
struct estimate pinning_cost(const struct transfer *transfer, int64_t new_bytes);

/* True if the copy is shown to run at about the link's rate. */
bool copy_reaches_link(const struct transfer *transfer);

static inline void estimate_add(struct estimate *sum, struct estimate more)
{
    *sum = (struct estimate){sum->low + more.low, sum->likely + more.likely, sum->high + more.high};
}

struct sums {
    int64_t count, bytes, copy_ns, cost_ns;
};

static inline void sums_merge(struct sums *sums, struct sums more)
{
    *sums = (struct sums){sums->count + more.count, sums->bytes + more.bytes,
                          sums->copy_ns + more.copy_ns, sums->cost_ns + more.cost_ns};
}

static inline void sums_add(struct sums *sums, const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    sums_merge(sums,
               (struct sums){1, work->copy->bytes, work->end - work->start, transfer->cost_ns});
}

/* Follows the data of one process. It must be given the copies in order. */
struct buffers {
    const struct timeline *timeline;
    struct groups all, downloads;
    struct spans sent, received, downloaded, staged; /* ranges of host addresses */
    struct spans data_regions; /* when OpenACC's data directives held memory */
};

struct buffers buffers_new(const struct timeline *timeline);
void buffers_clear(struct buffers *buffers);

/* True if an MPI call sends from or receives into the copy's buffer. */
bool buffers_is_staged(struct buffers *buffers, const struct work *copy);

/* Returns PROBLEM_NONE, PROBLEM_UNCHANGED, PROBLEM_SUSPECT or PROBLEM_MAPPED. It also sets what the
 * transfer says of earlier copies and of data regions. */
enum problem buffers_classify(struct buffers *buffers, struct transfer *transfer);

/* Call this with each copy after buffers_classify, and with its problem. If an upload only returns
 * what was downloaded, and the host had no time to read that, it returns the download. Else the
 * result has no `work`. */
struct transfer buffers_round_trip(struct buffers *buffers, const struct transfer *transfer,
                                   enum problem problem);

/* True if staged copies have filled or emptied the message's buffer. Seal `staged` first. */
bool buffers_carries(const struct buffers *buffers, const struct message *message);

struct problems {                   /* A zeroed struct is empty. */
    struct groups groups;           /* struct copy_group */
    struct groups places;           /* the groups that have copied in each function or line */
    struct groups host_buffers;     /* the same for each buffer of the process */
    struct groups pinned_bytes;     /* that the fixes would pin at each address of that process */
    struct copy_group *last_series; /* of small copies */
    const struct work *last_small;  /* the last copy of that series */
    GArray *pinned;                 /* the current device's transfers that could overlap kernels */
};
void problems_add(struct problems *problems, enum problem problem, const struct transfer *transfer);

/* Adds the download of a round trip, whose upload has this problem. */
void problems_add_round_trip(struct problems *problems, enum problem problem,
                             const struct transfer *download);

/* Adds a staged message that could go from GPU to GPU within one host. */
void problems_add_message(struct problems *problems, const struct call *done, int64_t bytes,
                          struct link_rate rate);

/* Call this after the last copy of each device. */
void problems_end_device(struct problems *problems, int64_t kernel_ns);

/* Call this after the last device of each process. */
void problems_end_process(struct problems *problems, const struct timeline *timeline);

void problems_wire(struct wire *wire, struct problems *problems); /* adds to the reader's */
void problems_add_findings(struct problems *problems, struct analysis_results *results);
void problems_clear(struct problems *problems);

#endif
