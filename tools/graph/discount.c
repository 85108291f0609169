#include "tools/graph/discount.h"

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/graph/rounds.h"

static void discount_page(struct graph *graph, guint page, const struct remedy *more, GArray *edits)
{
    struct node *nodes = graph_change(graph, page * PAGE_NODES);
    for (struct node *node = nodes; node < nodes + PAGE_NODES; node++) {
        const struct activity *activity = ACTIVITY(graph, node->activity);
        float *time = activity->role == ROLE_WORK ? &node->delay : &node->own;
        *time = time_plus(*time, -(float)activity->overhead_ns);
        if (activity->role == ROLE_WORK)
            node->lead = time_plus(node->lead, -(float)activity->overhead_ns);
    }
    remedy_edits_of(more, page, edits);
    EACH (const struct edit, edit, edits) {
        struct node *node = &nodes[edit->target];
        edit_apply(edit, &node->lead, &node->delay, &node->own);
    }
}

static void wire_time(struct wire *wire, uint32_t node, void *graph)
{
    double time = TIME(graph, node);
    WIRE(wire, time);
    if (wire->is_reading)
        graph_change(graph, node)->time = time;
}

void discount_job(struct links *links, void *last)
{
    struct graph *graph = links->graph;
    bool *is_discounted = g_new0(bool, graph->pages->count);
    g_autoptr(GArray) edits = ARRAY_OF(struct edit);
    SCOPED(rounds) rounds = rounds_open(graph, MAIN_TAG, wire_time, graph);
    struct cursor runs = cursor_of(&graph->order);
    struct run_end end = {0};
    uint64_t number = 0;
    remedy_sort(&links->overhead);
    progress_start("finding the critical path", (int64_t)graph->order.len);
    for (const struct run_of_nodes *run; (run = cursor_next(&runs)); number++) {
        rounds_reach(&rounds, number);
        if (!is_discounted[run->first / PAGE_NODES])
            discount_page(graph, run->first / PAGE_NODES, &links->overhead, edits);
        is_discounted[run->first / PAGE_NODES] = true;
        for (uint32_t id = run->first; id < run->end; id++) {
            struct node *node = graph_change(graph, id);
            double after_prev = TIME(graph, node->prev) + node->lead;
            double after_dep = TIME(graph, node->dep) + node->delay;
            node->time = MAX(after_prev, after_dep) + node->own;
            if (node->time >= end.time && ACTIVITY(graph, node->activity)->ends_run)
                run_end_extend(&end, (struct run_end){node->time, id});
        }
    }
    rounds_reach(&rounds, number);
    cursor_close(&runs);
    g_free(is_discounted);
    pages_forget_borrowed(graph->pages);
    end = graph_latest_end(graph, end);
    if (last)
        *(uint32_t *)last = (uint32_t)end.node;
}

uint32_t discount_overhead(struct links *links)
{
    uint32_t last;
    shards_run(links, discount_job, &last);
    return last;
}
