/* Puts the nodes into an order in which each comes after those that it follows. That order keeps
 * close to the run's time, so a pass along it needs few pages at once. */
#include <math.h>

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/graph/graph.h"

#define SLAB_PAGES 4096

enum state {
    UNSEEN,
    ON_PATH,
    ORDERED
};

#define STATE(sorter, id) (NODE((sorter)->graph, id)->state)

struct sorter {
    struct graph *graph;
    uint32_t *path;
    size_t room;
    struct run_of_nodes run; /* the run that is being built */
    double last_time;
    double until; /* the end of the current slab */
};

void graph_cut(struct graph *graph)
{
    const guint slab_pages = MAX(SLAB_PAGES, 2 * graph->members->len);
    g_autoptr(GArray) times = ARRAY_OF(double);
    EACH (const struct page_facts, facts, graph->page_facts)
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

static void calibrate(struct graph *graph, struct node *node)
{
    bool follows_dep = graph_follows_dep(graph, node);
    float *gap = follows_dep ? &node->delay : &node->lead;
    double since = node->time - TIME(graph, follows_dep ? node->dep : node->prev);
    const enum role role = ACTIVITY(graph, node->activity)->role;
    if (role == ROLE_RETURN || role == ROLE_TRANSFER)
        node->own = (float)MAX(0, since - *gap);
    else
        *gap = (float)(since - node->own);
}

static void end_run(struct sorter *sorter)
{
    if (sorter->run.end > sorter->run.first)
        SEQUENCE_ADD(&sorter->graph->order, sorter->run);
}

static void put_next(struct sorter *sorter, uint32_t id, struct node *node)
{
    struct graph *graph = sorter->graph;
    if (id != sorter->run.end || id % PAGE_NODES == 0) {
        end_run(sorter);
        sorter->run.first = id;
    }
    sorter->run.end = id + 1;
    node->state = ORDERED;
    PAGE_FACTS(graph, id / PAGE_NODES)->last_run = graph->order.len;
    PAGE_FACTS(graph, node->prev / PAGE_NODES)->last_run = graph->order.len;
    PAGE_FACTS(graph, node->dep / PAGE_NODES)->last_run = graph->order.len;
    calibrate(graph, node);
    graph->latest = MAX(graph->latest, node->time);
    if (node->time >= sorter->last_time && ACTIVITY(graph, node->activity)->ends_run) {
        sorter->last_time = node->time;
        graph->last = id;
    }
}

/* Adds the neighbouring nodes to the run for as long as they are ready. Long runs make a pass
 * quick. */
static void put_following(struct sorter *sorter, uint32_t id)
{
    for (; id < sorter->graph->count && STATE(sorter, id) != ORDERED; id++) {
        struct node *node = graph_change(sorter->graph, id);
        if (node->time > sorter->until || node->prev == ORIGIN ||
            STATE(sorter, node->prev) != ORDERED || STATE(sorter, node->dep) != ORDERED)
            return;
        put_next(sorter, id, node);
    }
}

/* Orders a node and all that it follows, depth first. Wrong times or a wrong match can close a
 * cycle, which is cut where it is found. */
static void order_from(struct sorter *sorter, uint32_t id)
{
    for (size_t depth = 0;;) {
        struct node *node = graph_change(sorter->graph, id);
        node->state = ON_PATH;
        if (STATE(sorter, node->dep) == ON_PATH) {
            node->dep = ORIGIN;
            node->delay = -INFINITY;
        }
        if (STATE(sorter, node->prev) == ON_PATH)
            node->prev = ORIGIN;
        if (STATE(sorter, node->prev) == UNSEEN || STATE(sorter, node->dep) == UNSEEN) {
            if (depth == sorter->room)
                sorter->path = g_renew(uint32_t, sorter->path, sorter->room = 2 * depth + 64);
            sorter->path[depth++] = id;
            id = STATE(sorter, node->prev) == UNSEEN ? node->prev : node->dep;
            continue;
        }
        put_next(sorter, id, node);
        put_following(sorter, id + 1);
        while (depth && STATE(sorter, sorter->path[depth - 1]) == ORDERED)
            depth--;
        if (!depth)
            return;
        id = sorter->path[--depth];
    }
}

/* Orders a member's nodes up to the end of the slab. Returns the first node that is left. */
static uint32_t order_until(struct sorter *sorter, uint32_t id, uint32_t end)
{
    for (; id < end; id++) {
        if (STATE(sorter, id) != UNSEEN)
            continue;
        if (TIME(sorter->graph, id) > sorter->until)
            break;
        order_from(sorter, id);
    }
    return id;
}

/* A join that no member's node follows is left out. */
void graph_seal(struct graph *graph)
{
    struct sorter sorter = {.graph = graph};
    const struct member *members = (const struct member *)(void *)graph->members->data;
    uint32_t *next = g_new(uint32_t, graph->members->len);
    graph_change(graph, ORIGIN)->state = ORDERED;
    for (guint i = 0; i < graph->members->len; i++)
        next[i] = members[i].first;
    progress_start("ordering events", graph->slab_ends->len);
    EACH (const double, until, graph->slab_ends) {
        sorter.until = *until;
        for (guint i = 0; i < graph->members->len; i++)
            next[i] = order_until(&sorter, next[i], members[i].end);
        progress_add(1);
    }
    end_run(&sorter);
    g_free(sorter.path);
    g_free(next);
}
