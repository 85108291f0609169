/* Adds up the copies that have one problem, and joins the groups that one fix covers. */
#ifndef WARPTRACE_ANALYSES_TRANSFERS_COPY_GROUPS_H
#define WARPTRACE_ANALYSES_TRANSFERS_COPY_GROUPS_H

#include "tools/analyses/transfers/problems.h"

/* Keyed by call path, problem, and whether the copies are one-off. If one fix covers the whole run,
 * the key has only the problem. */
struct copy_group {
    struct group_key key;
    struct copy_group *leader; /* a group that the same fix covers, or NULL */
    struct sums sums;
    struct totals totals;
    int64_t covered_ns;
    int64_t round_trip_ns;      /* the cost of downloads whose data only comes back */
    struct estimate pinning_ns; /* summed over the processes */
    struct link_rate rate;
    unsigned directions; /* a bit for each enum copy_direction */
    bool in_acc;
    bool has_steady_copies; /* One-off copies may lie in steady state too. */
    bool in_data_region;    /* an OpenACC data region was open around some compute construct */
    bool is_data_region;    /* some copies were made by a data directive */
};

/* Returns the group of a copy, and joins it with the groups that the same fix covers. */
struct copy_group *copy_group_of(struct problems *problems, enum problem problem,
                                 const struct transfer *transfer);

/* Moves the sums of all joined groups into their leaders. The other groups are then empty. */
void copy_groups_merge(struct problems *problems);

#endif
