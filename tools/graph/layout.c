#include "tools/graph/layout.h"

#include <math.h>

#include "tools/base/arrays.h"

#define SLAB_PAGES 4096

/* Adds the writer's activities to the reader's graph. The writer's graph is not changed. */
static void wire_activities(struct wire *wire, struct graph *graph)
{
    const guint count = WIRED(wire, graph->activities->len);
    for (guint i = 1; i < count; i++) {
        struct activity activity = WIRED(wire, *ACTIVITY(graph, wire->is_reading ? 0 : i));
        WIRE_POINTER(wire, AS_TEXT, activity.name);
        WIRE_POINTER(wire, AS_SITE, activity.site);
        WIRE_POINTER(wire, AS_SITE, activity.from);
        if (wire->is_reading)
            graph_activity_id(graph, &activity);
    }
}

void layout_put_outline(struct wire *wire, const struct graph *part)
{
    wire_activities(wire, (struct graph *)part);
    WIRE(wire, g_array_index(part->members, struct member, 0));
    WIRE(wire, part->pages->count);
    for (guint page = 0; page < part->pages->count; page++)
        (void)WIRED(wire, graph_facts_of_part(part, page).time);
}

uint32_t layout_take_outline(struct graph *graph, struct wire *wire)
{
    const uint32_t by = graph->pages->count * PAGE_NODES;
    wire_activities(wire, graph);
    const struct member own = WIRED(wire, (struct member){0});
    g_array_append_val(graph->members,
                       ((struct member){wire->process, own.first + by, .end = own.end + by}));
    for (guint pages = WIRED(wire, (guint){0}); pages > 0; pages--)
        graph_add_absent_page(graph, (struct page_facts){graph->members->len, .shard = wire->sender,
                                                         .time = WIRED(wire, (double){0})});
    return by;
}

static void cut_into_slabs(struct graph *graph)
{
    const guint slab_pages = MAX(SLAB_PAGES, 2 * graph->members->len);
    g_autoptr(GArray) times = ARRAY_OF(double);
    EACH (const struct page_facts, facts, graph->page_facts)
        if (facts->member)
            g_array_append_val(times, facts->time);
    g_array_sort(times, by_double);
    for (guint at = slab_pages; at < times->len; at += slab_pages)
        g_array_append_val(graph->slab_ends, g_array_index(times, double, at));
    g_array_append_val(graph->slab_ends, (double){INFINITY});
    EACH (struct page_facts, facts, graph->page_facts) {
        for (guint high = graph->slab_ends->len - 1; facts->slab < high;) {
            guint middle = facts->slab + (high - facts->slab) / 2;
            if (g_array_index(graph->slab_ends, double, middle) < facts->time)
                facts->slab = middle + 1;
            else
                high = middle;
        }
    }
}

static void wire_layout(struct wire *wire, void *state)
{
    struct graph *graph = state;
    wire_activities(wire, graph);
    wire_array(wire, graph->members);
    wire_array(wire, graph->page_facts);
    wire_array(wire, graph->slab_ends);
}

/* A page without a member holds joins of a shared GPU. It becomes one of the dealt pages. */
static guint *place_pages(const struct graph *whole, const struct graph *own, const struct run *run)
{
    const guint size = whole->team.size;
    guint *pages = g_new0(guint, own->pages->count);
    guint dealt = whole->first_dealt_page;
    while (dealt % size != whole->team.rank)
        dealt++;
    for (guint page = ORIGIN + 1; page < own->pages->count; page++) {
        const guint number = PAGE_FACTS(own, page)->member;
        if (number) {
            const struct member *old = &g_array_index(own->members, struct member, number - 1);
            const struct member *new =
                &g_array_index(whole->members, struct member, old->process - run_leader(run));
            pages[page] = page - old->first / PAGE_NODES + new->first / PAGE_NODES;
        } else {
            pages[page] = dealt;
            dealt += size;
        }
    }
    return pages;
}

static void renumber(struct graph *whole, struct graph *own, const guint *pages)
{
    g_autofree uint32_t *activities = g_new(uint32_t, own->activities->len);
    for (guint i = 0; i < own->activities->len; i++)
        activities[i] = graph_activity_id(whole, ACTIVITY(own, i));
    for (guint page = own->pages->count; page-- > 0;) { /* the newest are still in memory */
        struct node *nodes = graph_change(own, page * PAGE_NODES);
        for (struct node *node = nodes; node < nodes + PAGE_NODES; node++) {
            node->prev = layout_moved(pages, node->prev);
            node->dep = layout_moved(pages, node->dep);
            node->activity = activities[node->activity];
        }
    }
}

static void move_pages(struct graph *whole, struct graph *own, const guint *pages, bool of_members)
{
    for (guint page = ORIGIN + 1; page < own->pages->count; page++) {
        if ((PAGE_FACTS(own, page)->member != 0) != of_members)
            continue;
        while (whole->pages->count < pages[page])
            pages_add_absent(whole->pages);
        pages_take(whole->pages, own->pages, page);
    }
}

/* Moves a worker's own pages into the graph that has the layout, and frees the rest. */
static guint *adopt(struct graph *whole, struct graph *own, const struct run *run)
{
    for (guint i = 0; i < whole->members->len; i++)
        g_array_index(whole->members, struct member, i).process = run_leader(run) + i;
    guint *pages = place_pages(whole, own, run);
    renumber(whole, own, pages);
    move_pages(whole, own, pages, true);
    move_pages(whole, own, pages, false);
    while (whole->pages->count < whole->first_dealt_page)
        pages_add_absent(whole->pages);
    g_array_set_size(whole->page_facts, whole->pages->count);
    PAGE_FACTS(whole, ORIGIN)->shard = whole->team.rank;
    whole->real = own->real;
    graph_free(own);
    return pages;
}

guint *layout_finish(struct graph **graph, const struct run *run, struct team team)
{
    struct graph *whole = team.rank ? graph_new() : *graph;
    if (team.rank == 0)
        cut_into_slabs(whole);
    team_broadcast(team, wire_layout, whole);
    whole->team = team;
    whole->first_dealt_page = whole->page_facts->len;
    guint *pages = team.rank ? adopt(whole, *graph, run) : NULL;
    whole->count = whole->pages->count * PAGE_NODES;
    *graph = whole;
    return pages;
}
