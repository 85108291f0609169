/* A request from rank 0 holds the index of a job, or asks for a page. An empty one dismisses. */
#include "tools/graph/shards.h"

#include "tools/base/arrays.h"

#define LENDING G_MAXUINT /* in place of a job's index; the page follows */

void shards_add_job(struct links *links, shard_job *job)
{
    ARRAY_ADD(links->jobs, job);
}

static void wire_index(struct wire *wire, void *index)
{
    wire_bytes(wire, index, sizeof(guint));
}

void shards_run(struct links *links, shard_job *job, void *state)
{
    guint index = 0;
    while (links->team.size > 1 && g_array_index(links->jobs, shard_job *, index) != job)
        index++;
    team_broadcast(links->team, wire_index, &index);
    job(links, state);
}

static void borrow(void *graph, guint page, void *block)
{
    const guint shard = graph_shard_of(graph, page * PAGE_NODES);
    SCOPED(wire) request = {0};
    wire_index(&request, &(guint){LENDING});
    WIRE(&request, page);
    team_send(shard, &request);
    SCOPED(wire) reply = team_receive(shard);
    wire_bytes(&reply, block, BLOCK_BYTES);
}

void shards_start_borrowing(struct links *links)
{
    links->graph->pages->borrow = borrow;
    links->graph->pages->lender = links->graph;
}

void shards_dismiss(struct links *links)
{
    for (guint rank = 1; rank < links->team.size; rank++)
        team_send(rank, &(struct wire){0});
}

static void lend(const struct graph *graph, guint page)
{
    SCOPED(wire) reply = {0};
    wire_bytes(&reply, (void *)pages_read(graph->pages, page), BLOCK_BYTES);
    team_send(0, &reply);
}

void shards_serve(struct links *links)
{
    for (;;) {
        SCOPED(wire) request = team_receive(0);
        if (!request.size)
            return;
        const guint index = WIRED(&request, (guint){0});
        if (index == LENDING)
            lend(links->graph, WIRED(&request, (guint){0}));
        else
            g_array_index(links->jobs, shard_job *, index)(links, NULL);
    }
}

/* Replaces the numbers in each wire by their nodes. */
static void answer_look_ups(const struct graph *graph, struct wire *wires)
{
    for (struct wire *wire = wires; wire < wires + graph->team.size; wire++) {
        SCOPED(wire) request = *wire;
        *wire = (struct wire){0};
        while (request.at < request.size)
            wire_bytes(wire, (void *)NODE(graph, WIRED(&request, (uint32_t){0})),
                       sizeof(struct node));
    }
}

GArray *shards_look_up(const struct graph *graph, const GArray *ids)
{
    GArray *nodes =
        g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct node)), ids ? ids->len : 0);
    struct node *node = (struct node *)(void *)nodes->data;
    struct wire *wires = team_wires_new(graph->team);
    EACH (uint32_t, id, ids)
        if (!graph_holds(graph, *id))
            WIRE(&wires[graph_shard_of(graph, *id)], *id);
    team_exchange(graph->team, MAIN_TAG, wires);
    answer_look_ups(graph, wires);
    team_exchange(graph->team, MAIN_TAG, wires);
    EACH (const uint32_t, id, ids) {
        if (graph_holds(graph, *id))
            *node++ = *NODE(graph, *id);
        else
            wire_bytes(&wires[graph_shard_of(graph, *id)], node++, sizeof *node);
    }
    team_wires_free(graph->team, wires);
    return nodes;
}

struct reading {
    const GArray *ids;
    GArray *nodes;
};

void shards_reading_job(struct links *links, void *state)
{
    struct reading *reading = state;
    if (reading)
        reading->nodes = shards_look_up(links->graph, reading->ids);
    else
        g_array_unref(shards_look_up(links->graph, NULL));
}

GArray *shards_read_nodes(struct links *links, const GArray *ids)
{
    struct reading reading = {ids, NULL};
    shards_run(links, shards_reading_job, &reading);
    return reading.nodes;
}

void shards_join_remedies(struct team team, struct remedy *remedy)
{
    if (team.rank) {
        SCOPED(wire) wire = {0};
        remedy_wire(&wire, remedy);
        team_send(0, &wire);
    }
    for (guint rank = 1; team.rank == 0 && rank < team.size; rank++) {
        SCOPED(wire) wire = team_receive(rank);
        remedy_wire(&wire, remedy);
    }
}
