#include "tools/graph/rounds.h"

#include "tools/base/arrays.h"

struct round {
    uint64_t runs; /* before it */
    uint32_t exports, imports;
};

/* A pass must keep the node's page until after the round. */
static void add_crossings(struct graph *graph, const GArray *crossings)
{
    EACH (const struct crossing, crossing, crossings) {
        SEQUENCE_ADD(&graph->crossings, *crossing);
        PAGE_FACTS(graph, crossing->node / PAGE_NODES)->last_run = graph->order.len;
    }
}

void rounds_add(struct graph *graph, const GArray *exports, const GArray *imports)
{
    const struct round round = {graph->order.len, exports->len, imports->len};
    if (round.exports || round.imports)
        SEQUENCE_ADD(&graph->rounds, round);
    add_crossings(graph, exports);
    add_crossings(graph, imports);
}

static void find_due(struct rounds *rounds)
{
    const struct round *round = cursor_peek(&rounds->all);
    rounds->due = round ? round->runs : UINT64_MAX;
}

struct rounds rounds_open(const struct graph *graph, guint tag, node_wiring *wire_node, void *state)
{
    struct rounds rounds = {0,
                            graph->team,
                            tag,
                            wire_node,
                            state,
                            cursor_of(&graph->rounds),
                            cursor_of(&graph->crossings)};
    find_due(&rounds);
    return rounds;
}

void rounds_clear(struct rounds *rounds)
{
    cursor_close(&rounds->all);
    cursor_close(&rounds->crossings);
}

void rounds_do_next(struct rounds *rounds)
{
    const struct round round = *(const struct round *)cursor_next(&rounds->all);
    struct wire *wires = team_wires_new(rounds->team);
    bool *is_expected = g_new0(bool, rounds->team.size);
    struct crossing *imports = g_new0(struct crossing, round.imports);
    for (guint i = 0; i < round.exports; i++) {
        const struct crossing *export = cursor_next(&rounds->crossings);
        rounds->wire_node(&wires[export->shard], export->node, rounds->state);
    }
    for (guint i = 0; i < round.imports; i++) {
        imports[i] = *(const struct crossing *)cursor_next(&rounds->crossings);
        is_expected[imports[i].shard] = true;
    }
    team_exchange_some(rounds->team, rounds->tag, wires, is_expected);
    for (guint i = 0; i < round.imports; i++)
        rounds->wire_node(&wires[imports[i].shard], imports[i].node, rounds->state);
    team_wires_free(rounds->team, wires);
    g_free(is_expected);
    g_free(imports);
    find_due(rounds);
}
