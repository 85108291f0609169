/* Groups the gaps of the GPUs, so that each group has one fix. */
#ifndef WARPTRACE_ANALYSES_GAPS_GROUPS_H
#define WARPTRACE_ANALYSES_GAPS_GROUPS_H

#include "tools/analyses/common/totals.h"
#include "tools/timeline/idle.h"

/* The gaps with one cause. Keyed by site, the previous call's site for host work, and cause. */
struct gap_group {
    struct group_key key;
    struct gap_group *leader;  /* has the sums, if one fix covers both groups */
    const struct site *blamed; /* in place of its own site: a free's allocation, or the reverse */
    const struct host_code *code;
    struct totals totals;
    int64_t repeats; /* of the slices in `totals`, those in a gap that an earlier one is in too */
    struct groups neighbours; /* the groups that follow it within a gap */
    int64_t longest_ns;
    int64_t following_ns; /* of idle time with other causes, until the host is held up again */
    int64_t busy_ns;      /* in which its own small copies ran */
    int64_t overhead_ns;  /* of the recording, in these gaps */
    int64_t queued_ns;    /* of launches: the idle time before work that was queued already */
    int64_t host_ns;      /* of host work, also while a GPU was busy */
    int64_t uploading_ns; /* the part of the idle time that a copy to the GPU ends */
    int64_t in_range_ns;  /* the part of that in the NVTX range of `code` */
    int64_t kernel_ns;    /* on the GPUs of its processes */
    GArray *turns;        /* the nodes of kernels that this wait cost their turn on a shared GPU */
    const struct function *function; /* the one with most of the time */
    int64_t lead_ns;                 /* of that function over the others */
    int64_t acc_ns;                  /* of the idle time, in OpenACC directives */
    bool orders_streams;
    bool is_known; /* from an earlier process */
};

static inline bool gaps_are_in_acc(const struct gap_group *gaps)
{
    return 2 * gaps->acc_ns > gaps->totals.total_ns;
}

struct gap_groups { /* A zeroed struct is empty. */
    struct groups all;
    struct groups mapping_sites; /* OpenACC directives that copy arrays: a transfer finding */
    struct groups wrappers;      /* lines, without callers, that only their callers can fix */
    struct groups following;     /* struct group_sum: following_ns by site and cause */
    struct groups copying;       /* struct group_sum: busy_ns by site */

    /* Of the timeline that is being visited: */
    const struct timeline *timeline;
    const struct call *last_launch; /* the last launch that came too late */
    struct last_slice {
        int64_t gap_start, ns; /* the second is that of its group in the whole gap so far */
        int device;
        struct gap_group *group;
    } last_slices[IDLE_CAUSE_COUNT];
    uint32_t *blockers; /* for each call, see find_blockers */
};

/* Fills empty groups from one process. Each group has its own sums, until they are sent. */
void gap_groups_visit(struct gap_groups *groups, const struct timeline *timeline);
void gap_groups_wire(struct wire *wire, struct gap_groups *groups);

/* Merges the groups of different call paths that have one fix. Call it once, after all visits. */
void gap_groups_join(struct gap_groups *groups, struct analysis_results *results);

/* Returns the group that has the sums of these gaps, or NULL. */
struct gap_group *gap_groups_find(const struct gap_groups *groups, const struct site *site,
                                  const struct site *from, enum idle_cause cause);

/* The same for the host functions that a site launches. */
struct gap_group *gap_groups_of_host_function(const struct gap_groups *groups,
                                              const struct site *site);

void gap_groups_clear(struct gap_groups *groups);

#endif
