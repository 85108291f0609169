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

static void merge(struct copy_group *leader, struct copy_group *group)
{
    const struct sums *more = &group->sums;
    struct sums *sums = &leader->sums;
    if (more->cost_ns > sums->cost_ns) {
        leader->rate = group->rate;
        leader->in_acc = group->in_acc;
    }
    *sums = (struct sums){sums->count + more->count, sums->bytes + more->bytes,
                          sums->copy_ns + more->copy_ns, sums->cost_ns + more->cost_ns};
    totals_merge(&leader->totals, &group->totals);
    leader->covered_ns += group->covered_ns;
    leader->round_trip_ns += group->round_trip_ns;
    estimate_add(&leader->pinning_ns, group->pinning_ns);
    leader->directions |= group->directions;
    leader->has_steady_copies |= group->has_steady_copies;
    leader->in_data_region |= group->in_data_region;
    leader->is_data_region |= group->is_data_region;
    group->sums = (struct sums){0};
}

void copy_groups_merge(struct problems *problems)
{
    EACH_POINTER (struct copy_group, group, problems->groups.all)
        if (group->leader)
            merge(leader_of(group), group);
}
