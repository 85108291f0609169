/* Cycles are rare, and few nodes are blocked behind them at one time. So each shard gets all those
 * nodes, and does the same search. */
#include "tools/graph/cycles.h"

#include <math.h>
#include <stdlib.h>

#include "tools/base/arrays.h"
#include "tools/trace/distributed/mail.h"

enum visit {
    VISIT_NONE,
    VISIT_OPEN,
    VISIT_DONE
};

struct knot { /* a blocked node, with the originals that it follows */
    uint32_t id, prev, dep;
    bool is_join, is_start;
    uint16_t visit; /* enum visit */
};

static int by_id(const void *a, const void *b)
{
    return COMPARE(((const struct knot *)a)->id, ((const struct knot *)b)->id);
}

/* Returns NULL unless the node is blocked, and may still lead to a cycle. */
static struct knot *knot_at(const GArray *knots, uint32_t id)
{
    struct knot *knot =
        bsearch(&(struct knot){.id = id}, knots->data, knots->len, sizeof *knot, by_id);
    return knot && knot->visit != VISIT_DONE ? knot : NULL;
}

static void post_knots(const struct graph *graph, struct mail *mail, const GArray *ids,
                       bool is_start)
{
    EACH (const uint32_t, id, ids) {
        const struct node node = *NODE(graph, *id);
        mail_post_to_all(mail, &(struct knot){*id, graph_original(graph, node.prev),
                                              graph_original(graph, node.dep),
                                              ACTIVITY(graph, node.activity)->role == ROLE_JOIN,
                                              is_start, VISIT_NONE});
    }
}

/* Returns the knots of all shards, each once, in the order of their nodes. */
static GArray *collect_knots(const struct graph *graph, const GArray *blocked, const GArray *starts)
{
    SCOPED(mail) mail = mail_new(graph->team, MAIN_TAG, sizeof(struct knot));
    post_knots(graph, &mail, blocked, false);
    post_knots(graph, &mail, starts, true);
    GArray *knots = mail_deliver(&mail, NULL);
    g_array_sort(knots, by_id);
    struct knot *all = (struct knot *)(void *)knots->data;
    guint kept = 0;
    EACH (const struct knot, knot, knots) {
        if (kept && all[kept - 1].id == knot->id)
            all[kept - 1].is_start |= knot->is_start;
        else
            all[kept++] = *knot;
    }
    return g_array_set_size(knots, kept);
}

/* The last knot of the path leads to `next`, which is on the path too. Only the `dep` of a node
 * that is no join can lead to a node that was made later, so each cycle has such an edge. Cutting
 * the last of them turns one wait into time of its own, and leaves the critical path whole. */
static void cut_cycle(struct graph *graph, GPtrArray *path, struct knot *next, GArray *cut)
{
    struct knot *knot = path->pdata[path->len - 1];
    while (knot->is_join || knot->dep != next->id) {
        next = g_ptr_array_remove_index(path, path->len - 1);
        next->visit = VISIT_NONE;
        knot = path->pdata[path->len - 1];
    }
    knot->dep = ORIGIN;
    if (graph_holds(graph, knot->id)) {
        graph_change(graph, knot->id)->dep = ORIGIN;
        graph_change(graph, knot->id)->delay = -INFINITY;
        g_array_append_val(cut, knot->id);
    }
}

/* Goes back depth first. An edge to a knot on the current path closes a cycle. */
static void search_from(struct graph *graph, const GArray *knots, struct knot *start, GArray *cut)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_ptr_array_add(path, start);
    while (path->len) {
        struct knot *knot = path->pdata[path->len - 1];
        knot->visit = VISIT_OPEN;
        struct knot *next = knot_at(knots, knot->prev);
        next = next ? next : knot_at(knots, knot->dep);
        if (!next) {
            knot->visit = VISIT_DONE;
            g_ptr_array_remove_index(path, path->len - 1);
        } else if (next->visit == VISIT_OPEN) {
            cut_cycle(graph, path, next, cut);
        } else {
            g_ptr_array_add(path, next);
        }
    }
}

void cycles_cut(struct graph *graph, const GArray *blocked, const GArray *starts, GArray *cut)
{
    g_autoptr(GArray) knots = collect_knots(graph, blocked, starts);
    EACH (struct knot, knot, knots)
        if (knot->is_start && knot->visit == VISIT_NONE)
            search_from(graph, knots, knot, cut);
}
