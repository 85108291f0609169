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
    uint16_t is_start;
    uint16_t visit; /* enum visit */
};

static int by_id(const void *a, const void *b)
{
    return COMPARE(((const struct knot *)a)->id, ((const struct knot *)b)->id);
}

/* Returns NULL unless the node is blocked, and its search has got that far. */
static struct knot *knot_at(const GArray *knots, uint32_t id, enum visit visit)
{
    struct knot *knot =
        bsearch(&(struct knot){.id = id}, knots->data, knots->len, sizeof *knot, by_id);
    return knot && knot->visit == visit ? knot : NULL;
}

static void post_knots(const struct graph *graph, struct mail *mail, const GArray *ids,
                       bool is_start)
{
    EACH (const uint32_t, id, ids) {
        const struct node node = *NODE(graph, *id);
        mail_post_to_all(mail,
                         &(struct knot){*id, graph_original(graph, node.prev),
                                        graph_original(graph, node.dep), is_start, VISIT_NONE});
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

static void cut_edges_back(struct graph *graph, const GArray *knots, const struct knot *knot,
                           GArray *cut)
{
    const bool cuts_dep = knot_at(knots, knot->dep, VISIT_OPEN) != NULL;
    const bool cuts_prev = knot_at(knots, knot->prev, VISIT_OPEN) != NULL;
    if (!(cuts_dep || cuts_prev) || !graph_holds(graph, knot->id))
        return;
    struct node *node = graph_change(graph, knot->id);
    if (cuts_dep) {
        node->dep = ORIGIN;
        node->delay = -INFINITY;
    }
    if (cuts_prev)
        node->prev = ORIGIN;
    g_array_append_val(cut, knot->id);
}

/* Goes back depth first. An edge to a node on the current path closes a cycle. */
static void search_from(struct graph *graph, const GArray *knots, struct knot *start, GArray *cut)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (struct knot *knot = start; knot;) {
        if (knot->visit == VISIT_NONE) {
            knot->visit = VISIT_OPEN;
            cut_edges_back(graph, knots, knot, cut);
        }
        struct knot *next = knot_at(knots, knot->prev, VISIT_NONE);
        next = next ? next : knot_at(knots, knot->dep, VISIT_NONE);
        if (next) {
            g_ptr_array_add(path, knot);
            knot = next;
        } else {
            knot->visit = VISIT_DONE;
            knot = path->len ? g_ptr_array_remove_index(path, path->len - 1) : NULL;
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
