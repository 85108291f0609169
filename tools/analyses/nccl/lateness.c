#include "tools/analyses/nccl/lateness.h"

#define NODES_MAX 100000 /* on both paths, back to their common node */

static struct region *region_for(struct lateness *lateness, const struct activity *activity,
                                 bool is_gap)
{
    const struct host_code *code =
        is_gap && activity->from
            ? host_codes_find(lateness->host_codes, activity->from, activity->site)
            : NULL;
    const enum path_kind kind = critical_path_kind(activity, false);
    if (!activity->is_steady || (is_gap ? !code : kind == PATH_NCCL || kind == PATH_UNRECORDED))
        return NULL;
    struct region *region =
        groups_get(&lateness->regions,
                   code ? code->identity : GROUP_KEY(activity->site, activity->name, -1, kind));
    if (!region->activity || (code && code->sample_count > region->code->sample_count)) {
        region->activity = activity;
        region->code = code;
    }
    return region;
}

struct lateness lateness_new(const struct graph *graph, struct host_codes *host_codes)
{
    struct lateness lateness = {graph,
                                host_codes,
                                groups_new(sizeof(struct region)),
                                g_ptr_array_new(),
                                g_ptr_array_new(),
                                ARRAY_OF(struct region_link)};
    EACH (const struct activity, activity, graph->activities) {
        g_ptr_array_add(lateness.region_of, region_for(&lateness, activity, false));
        g_ptr_array_add(lateness.region_of, region_for(&lateness, activity, true));
    }
    return lateness;
}

void lateness_clear(struct lateness *lateness)
{
    groups_clear(&lateness->regions);
    g_ptr_array_unref(lateness->region_of);
    g_ptr_array_unref(lateness->seen);
    g_array_unref(lateness->links);
}

/* Of two nodes at the same time, a join may follow the other one. */
static bool is_later(const struct graph *graph, uint32_t node, uint32_t other)
{
    int order = COMPARE(TIME(graph, node), TIME(graph, other));
    order = order ? order : COMPARE(!NODE(graph, node)->activity, !NODE(graph, other)->activity);
    return order ? order > 0 : node > other;
}

/* Steps back on whichever path is later. If the paths do not meet, any time will do. */
static double time_of_meeting(const struct graph *graph, uint32_t first, uint32_t second)
{
    for (int left = NODES_MAX; first != second && left > 0; left--) {
        uint32_t *later = is_later(graph, first, second) ? &first : &second;
        const struct node *node = NODE(graph, *later);
        *later = graph_original(graph, graph_follows_dep(graph, node) ? node->dep : node->prev);
    }
    return TIME(graph, first);
}

static struct region *see(struct lateness *lateness, struct link link)
{
    struct region *region = lateness->region_of->pdata[2 * link.activity + link.is_gap];
    if (region && !region->late_count && !region->other_count)
        g_ptr_array_add(lateness->seen, region);
    return region;
}

static void take_late(void *state, struct link link)
{
    struct lateness *lateness = state;
    struct region *region = see(lateness, link);
    if (!region)
        return;
    region->late_ns += link.ns;
    region->late_count++;
    g_array_append_val(lateness->links, ((struct region_link){region, link}));
}

static void take_other(void *state, struct link link)
{
    struct region *region = see(state, link);
    if (!region)
        return;
    region->other_ns += link.ns;
    region->other_count++;
}

void lateness_compare(struct lateness *lateness, uint32_t late, uint32_t other)
{
    EACH_POINTER (struct region, region, lateness->seen)
        *region = (struct region){region->key, region->activity, .code = region->code};
    g_ptr_array_set_size(lateness->seen, 0);
    g_array_set_size(lateness->links, 0);
    const double since = time_of_meeting(lateness->graph, late, other);
    critical_path_walk(lateness->graph, late, since, NODES_MAX, take_late, lateness);
    critical_path_walk(lateness->graph, other, since, NODES_MAX, take_other, lateness);
}
