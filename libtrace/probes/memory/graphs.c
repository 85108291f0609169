/* Remembers each executable graph: its modules, and how far it has been measured. */
#include <search.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/probes/memory/probe.h"

static void *graphs;
static uint64_t unmeasured;

struct graph *graph_find(CUgraphExec handle)
{
    struct graph **found = tfind(&(uint64_t){(uintptr_t)handle}, &graphs, compare_keys);
    return found ? *found : NULL;
}

void graph_forget(CUgraphExec handle)
{
    struct graph *graph = graph_find(handle);
    if (graph) {
        tdelete(graph, &graphs, compare_keys);
        free(graph);
    }
}

void graph_instantiated(CUgraphExec handle, const struct modules *patched)
{
    graph_forget(handle);
    struct graph *graph = find_or_add(&graphs, (uintptr_t)handle, sizeof *graph);
    if (graph && patched) {
        graph->may_be_patched = true;
        graph->modules = *patched;
    }
}

unsigned graph_index_of(struct graph *graph, const struct launch_shape *shape)
{
    uint64_t hash = XXH3_64bits(shape, sizeof *shape);
    unsigned index = 0;
    while (index < graph->shape_count && graph->shapes[index] != hash)
        index++;
    if (index == graph->shape_count && index < GRAPH_SHAPES_MAX)
        graph->shapes[graph->shape_count++] = hash;
    return index;
}

void graph_count_launch(struct graph *graph)
{
    unmeasured += graph->launches++ == 0;
}

void graph_set_measured(struct graph *graph)
{
    unmeasured -= !graph->was_measured;
    graph->was_measured = true;
    graph->due = graph->launches * REPEAT_GROWTH;
    graph->next = 0;
}

uint64_t graphs_unmeasured(void)
{
    return unmeasured;
}
