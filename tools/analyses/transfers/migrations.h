/* Sums up the migrations and page faults of one process's managed memory. */
#ifndef WARPTRACE_ANALYSES_TRANSFERS_MIGRATIONS_H
#define WARPTRACE_ANALYSES_TRANSFERS_MIGRATIONS_H

#include "tools/analyses/common/totals.h"

#define MANAGED_KINDS (MANAGED_GPU_FAULT + 1)

struct page_traffic {
    int64_t events[MANAGED_KINDS], amounts[MANAGED_KINDS],
        ns[MANAGED_KINDS]; /* by enum managed_kind */
    int64_t evicted_bytes, distinct_bytes;
};

void page_traffic_add(struct page_traffic *sum, const struct page_traffic *more);

static inline int64_t bytes_off_gpu(const struct page_traffic *traffic)
{
    return traffic->amounts[MANAGED_DTOH] + traffic->amounts[MANAGED_DTOD];
}

/* What the program has asked for with a prefetch does not count. */
struct migrations {
    struct page_traffic steady, whole_run;
    int64_t first_return;     /* when a page first left a GPU, or INT64_MAX */
    int64_t bytes_before;     /* that went to a GPU before then */
    int64_t arrays;           /* the allocations of which pages have moved */
    struct spans to_host;     /* when pages went to the host */
    const struct site *touch; /* the host's line that touches most pages, or NULL */
    double host_fault_ns;     /* the part of the host's waiting that its faults take themselves */
};

struct migrations migrations_read(const struct batch *batch);

static inline void migrations_clear(struct migrations *migrations)
{
    spans_clear(&migrations->to_host);
}

#endif
