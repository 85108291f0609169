#include "tools/analyses/transfers/copy_groups.h"

/* Something that the copies with one fix have in common: a function, a line or a buffer. It is
 * keyed by that, and by the problem and one-off flag of the groups. */
struct bond {
    struct group_key key;
    struct copy_group *group; /* the first that had it */
};

static struct copy_group *leader_of(struct copy_group *group)
{
    struct copy_group *leader = group;
    while (leader->leader)
        leader = leader->leader;
    for (struct copy_group *next; group != leader; group = next) {
        next = group->leader;
        group->leader = leader;
    }
    return leader;
}

static void join(struct copy_group *first, struct copy_group *second)
{
    if (leader_of(first) != leader_of(second))
        leader_of(second)->leader = leader_of(first);
}

static void join_by(struct groups *bonds, const void *common, struct copy_group *group)
{
    struct bond *bond = GROUP(struct bond, bonds, common, NULL, group->key.kind, group->key.detail);
    bond->group = bond->group ? bond->group : group;
    join(bond->group, group);
}

/* One change covers the copies that a function makes, itself or through the functions that it
 * calls directly. Callers of a copy helper that lie in different functions stay apart. */
static void join_by_place(struct problems *problems, struct copy_group *group)
{
    const struct site *site = group->key.first;
    join_by(&problems->places, site_invocation(site), group);
    if (site->caller_count)
        join_by(&problems->places, site_invocation(site_outer(site, 1)), group);
    if (group->key.kind == PROBLEM_SMALL)
        join_by(&problems->places, site_alone(site), group);
}

struct copy_group *copy_group_of(struct problems *problems, enum problem problem,
                                 const struct transfer *transfer)
{
    const struct work *work = transfer->work;
    if (problem == PROBLEM_NOT_OVERLAPPED || problem == PROBLEM_STAGED)
        return GROUP(struct copy_group, &problems->groups, NULL, NULL, problem);
    struct copy_group *group = GROUP(struct copy_group, &problems->groups, work->call->site, NULL,
                                     problem, transfer->is_one_off);
    if (!group->sums.count)
        join_by_place(problems, group);
    if (problem == PROBLEM_SMALL) {
        /* Series with no other work between them, such as those of one halo, are packed together.
         */
        if (problems->last_small && problems->last_small + 1 == work)
            join(problems->last_series, group);
        problems->last_small = work;
        problems->last_series = group;
    } else if (copy_host_address(work)) {
        join_by(&problems->host_buffers, AS_POINTER(copy_host_address(work)), group);
    }
    return group;
}

/* Adds all but the totals. */
static void add_sums(struct copy_group *group, const struct copy_group *more)
{
    if (more->sums.cost_ns > group->sums.cost_ns || !group->sums.count) {
        group->rate = more->rate;
        group->in_acc = more->in_acc;
    }
    sums_merge(&group->sums, more->sums);
    group->covered_ns += more->covered_ns;
    group->round_trip_ns += more->round_trip_ns;
    estimate_add(&group->pinning_ns, more->pinning_ns);
    group->directions |= more->directions;
    group->has_steady_copies |= more->has_steady_copies;
    group->in_data_region |= more->in_data_region;
    group->is_data_region |= more->is_data_region;
}

void problems_wire(struct wire *wire, struct problems *problems)
{
    struct groups *all = &problems->groups;
    WIRE_GROUPS (struct copy_group, group, wire, all, AS_SITE, AS_IT_IS) {
        const struct copy_group more = WIRED(wire, *group);
        add_sums(group, &more);
        totals_wire(wire, &group->totals);
    }
    WIRE_GROUPS (struct copy_group, group, wire, all, AS_SITE, AS_IT_IS)
        join(wire_group(wire, all, leader_of(group), sizeof *group, AS_SITE, AS_IT_IS), group);
    WIRE_GROUPS (struct copy_group, group, wire, all, AS_SITE, AS_IT_IS)
        if (group->key.first)
            join_by_place(problems, group);
}

static void merge(struct copy_group *leader, struct copy_group *group)
{
    add_sums(leader, group);
    totals_merge(&leader->totals, &group->totals);
    group->sums = (struct sums){0};
}

void copy_groups_merge(struct problems *problems)
{
    EACH_POINTER (struct copy_group, group, problems->groups.all)
        if (group->leader)
            merge(leader_of(group), group);
}
