#include "tools/graph/graph.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tools/base/arrays.h"

#define LANES_TRIED 64
#define PART_SHARE_OF_CACHE 4
#define VIEW_SHARE_OF_CACHE 8

_Static_assert(sizeof(struct activity) == 32, "an activity is hashed, so it must have no padding");

static guint hash_activity(gconstpointer activity)
{
    return (guint)XXH3_64bits(activity, sizeof(struct activity));
}

static gboolean same_activity(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct activity)) == 0;
}

/* Programs loop, so the activity that followed the last one before is tried first. */
uint32_t graph_activity_id(struct graph *graph, const struct activity *activity)
{
    gpointer id = AS_POINTER(graph->followers->len
                                 ? g_array_index(graph->followers, uint32_t, graph->last_activity)
                                 : 0);
    if (!(id && same_activity(activity, ACTIVITY(graph, AS_NUMBER(id)))) &&
        !g_hash_table_lookup_extended(graph->activity_ids, activity, NULL, &id)) {
        struct activity *key = g_new(struct activity, 1);
        *key = *activity;
        id = AS_POINTER(graph->activities->len);
        g_array_append_val(graph->activities, *activity);
        g_array_set_size(graph->followers, graph->activities->len);
        g_hash_table_insert(graph->activity_ids, key, id);
    }
    g_array_index(graph->followers, uint32_t, graph->last_activity) = (uint32_t)AS_NUMBER(id);
    return graph->last_activity = (uint32_t)AS_NUMBER(id);
}

/* These two are inlined, unlike fmin and fmax. */
static double earlier(double a, double b)
{
    return MIN(a, b);
}

static double later(double a, double b)
{
    return MAX(a, b);
}

static void check_room(const struct graph *graph, guint more_pages)
{
    if (graph->pages->count + more_pages >= UINT32_MAX / PAGE_NODES)
        scratch_give_up("this run has too many events: its graph would have over 4 billion nodes; "
                        "record a shorter window, or fewer ranks");
}

void graph_add_absent_page(struct graph *graph, struct page_facts facts)
{
    check_room(graph, 1);
    pages_add_absent(graph->pages);
    g_array_append_val(graph->page_facts, facts);
    graph->count = graph->pages->count * PAGE_NODES;
}

static uint32_t append(struct graph *graph, struct node node)
{
    if (graph->count % PAGE_NODES == 0) {
        while (!graph_holds(graph, graph->count))
            graph_add_absent_page(graph, (struct page_facts){0});
        check_room(graph, 1);
        pages_add(graph->pages);
        g_array_set_size(graph->page_facts, graph->pages->count);
    }
    *graph_change(graph, graph->count) = node;
    graph->real += !node.is_ghost;
    return graph->count++;
}

static struct graph *graph_with(int64_t bytes_in_memory)
{
    struct graph *graph = g_new(struct graph, 1);
    *graph = (struct graph){.pages = pages_new(bytes_in_memory),
                            .activities = ARRAY_OF(struct activity),
                            .activity_ids =
                                g_hash_table_new_full(hash_activity, same_activity, g_free, NULL),
                            .followers = ARRAY_OF(uint32_t),
                            .members = ARRAY_OF(struct member),
                            .page_facts = ARRAY_OF(struct page_facts),
                            .slab_ends = ARRAY_OF(double),
                            .team = TEAM_OF_ONE,
                            .first_dealt_page = G_MAXUINT};
    append(graph, (struct node){.activity = graph_activity_id(graph, &(struct activity){0})});
    return graph;
}

struct graph *graph_new(void)
{
    return graph_with(scratch_cache_bytes());
}

struct graph *graph_new_part(const struct process *process, bool with_lanes)
{
    struct graph *part = graph_with(scratch_cache_bytes() / PART_SHARE_OF_CACHE);
    struct member member = {process, part->count, part->count,
                            with_lanes ? ARRAY_OF(struct lane) : NULL,
                            with_lanes ? ARRAY_OF(uint16_t) : NULL};
    g_array_append_val(part->members, member);
    return part;
}

struct page_facts graph_facts_of_part(const struct graph *part, guint page)
{
    const uint32_t first = page * PAGE_NODES;
    return (struct page_facts){.time =
                                   TIME(part, first + MIN(PAGE_NODES, part->count - first) / 2)};
}

uint32_t graph_take(struct graph *graph, struct graph *part)
{
    const uint32_t by = graph->pages->count * PAGE_NODES;
    uint32_t *activities = g_new(uint32_t, part->activities->len);
    check_room(graph, part->pages->count);
    for (guint i = 0; i < part->activities->len; i++)
        activities[i] = graph_activity_id(graph, ACTIVITY(part, i));
    struct member member = g_array_index(part->members, struct member, 0);
    member.first += by;
    member.end += by;
    g_array_append_val(graph->members, member);
    g_array_set_size(part->members, 0);
    for (uint32_t first = 0; first < part->count; first += PAGE_NODES) {
        struct node *nodes = graph_change(part, first);
        const uint32_t count = MIN(PAGE_NODES, part->count - first);
        for (struct node *node = nodes; node < nodes + count; node++) {
            node->prev = graph_moved(node->prev, by);
            node->dep = graph_moved(node->dep, by);
            node->activity = activities[node->activity];
        }
        struct page_facts facts = graph_facts_of_part(part, first / PAGE_NODES);
        facts.member = graph->members->len;
        g_array_append_val(graph->page_facts, facts);
    }
    graph->count = by + part->count;
    graph->real += part->real - 1;
    for (guint page = 0; page < part->pages->count; page++)
        pages_take(graph->pages, part->pages, page);
    graph_free(part);
    g_free(activities);
    return by;
}

void graph_free(struct graph *graph)
{
    g_clear_pointer(&graph->pages, pages_free);
    g_array_unref(graph->activities);
    g_hash_table_destroy(graph->activity_ids);
    g_array_unref(graph->followers);
    EACH (struct member, member, graph->members) {
        g_clear_pointer(&member->lanes, g_array_unref);
        g_clear_pointer(&member->lane_numbers, g_array_unref);
    }
    g_array_unref(graph->members);
    g_array_unref(graph->page_facts);
    g_array_unref(graph->slab_ends);
    sequence_clear(&graph->order);
    sequence_clear(&graph->rounds);
    sequence_clear(&graph->crossings);
    g_free(graph);
}

/* The view has room for the few pages that each member needs at one time. */
struct graph graph_view(const struct graph *graph)
{
    struct graph view = *graph;
    const int64_t members = graph->members->len / graph->team.size;
    view.pages = pages_view(
        graph->pages, MAX(scratch_cache_bytes() / VIEW_SHARE_OF_CACHE, members * 4 * BLOCK_BYTES));
    return view;
}

void graph_view_close(struct graph *view)
{
    pages_free(view->pages);
}

uint32_t graph_add(struct graph *graph, struct activity activity, uint32_t prev, double lead,
                   double own, double time)
{
    const struct node node = {.prev = prev,
                              .activity = graph_activity_id(graph, &activity),
                              .lead = (float)earlier(lead, time - own - TIME(graph, prev)),
                              .delay = -INFINITY,
                              .own = (float)own,
                              .time = time};
    return append(graph, node);
}

static uint32_t join(struct graph *graph, uint32_t prev, float lead, uint32_t dep, float delay)
{
    const double time = later(TIME(graph, prev) + lead, TIME(graph, dep) + delay);
    return append(graph, (struct node){prev, dep, .lead = lead, .delay = delay, .time = time});
}

uint32_t graph_join(struct graph *graph, uint32_t first, uint32_t second)
{
    if (first == ORIGIN || second == ORIGIN || first == second)
        return MAX(first, second);
    return join(graph, first, 0, second, 0);
}

uint32_t graph_add_ghost(struct graph *graph, uint32_t original, double time)
{
    return append(graph, (struct node){original, .is_ghost = true, .time = time});
}

static uint32_t depend(struct graph *graph, uint32_t node, uint32_t dep, double delay,
                       bool is_apart)
{
    const struct node old = *NODE(graph, node);
    uint32_t holder = node;
    if (dep == ORIGIN || dep == old.dep)
        return node;
    delay = earlier(delay, old.time - old.own - TIME(graph, dep));
    if (old.dep != ORIGIN || is_apart) {
        holder = dep = join(graph, old.dep, old.delay, dep, (float)delay);
        delay = 0;
    }
    struct node *changed = graph_change(graph, node);
    changed->dep = dep;
    changed->delay = (float)delay;
    return holder;
}

uint32_t graph_depend(struct graph *graph, uint32_t node, uint32_t dep, double delay)
{
    return depend(graph, node, dep, delay, false);
}

uint32_t graph_depend_apart(struct graph *graph, uint32_t node, uint32_t dep, double delay)
{
    return depend(graph, node, dep, delay, true);
}

/* Only the newest lanes are searched, because a program may create streams without end. */
void graph_set_lane(struct graph *graph, struct lane lane)
{
    const struct member *member = &g_array_index(graph->members, struct member, 0);
    GArray *lanes = member->lanes;
    if (!lanes)
        return;
    guint at = lanes->len;
    for (guint i = lanes->len; at == lanes->len && i-- > 0 && lanes->len - i <= LANES_TRIED;)
        at = memcmp(&g_array_index(lanes, struct lane, i), &lane, sizeof lane) == 0 ? i : at;
    if (at == lanes->len && at < UINT16_MAX)
        g_array_append_val(lanes, lane);
    GArray *numbers = g_array_set_size(member->lane_numbers, graph->count - member->first);
    g_array_index(numbers, uint16_t, numbers->len - 1) = (uint16_t)(at + 1);
}

struct lane graph_lane_of(const struct member *member, uint32_t node)
{
    guint at = node - member->first;
    guint number =
        at < member->lane_numbers->len ? g_array_index(member->lane_numbers, uint16_t, at) : 0;
    return number ? g_array_index(member->lanes, struct lane, number - 1)
                  : (struct lane){-1, -1, 0};
}
