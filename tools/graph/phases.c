#include "tools/graph/phases.h"

#include "tools/base/arrays.h"
#include "tools/trace/distributed/mail.h"

#define NODES_PER_DELIVERY (1 << 20)

struct collective {
    uint32_t node; /* of the first rank */
    uint64_t at;   /* in the sequence */
};

void phase_ends_add(struct phase_ends *ends, const struct links *links, const GArray *nodes)
{
    for (guint i = 0; i < nodes->len; i++) {
        const uint32_t node = g_array_index(nodes, uint32_t, i);
        if (i % links->ranks == 0)
            ARRAY_ADD(ends->collectives, ((struct collective){node, ends->nodes.len}));
        SEQUENCE_ADD(&ends->nodes, node);
    }
}

static int by_first_node(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct collective *)a)->node, ((const struct collective *)b)->node);
}

/* Collectives on different communicators need not come in the same order in all ranks. `rests` has
 * each rank's nodes after the last phase. */
static bool ends_next_phase(const GArray *rests, const uint32_t *nodes)
{
    EACH (const struct run_of_nodes, rest, rests) {
        if (*nodes < rest->first || *nodes >= rest->end)
            return false;
        nodes++;
    }
    return true;
}

/* Returns true if another delivery follows. */
static bool deliver(struct links *links, struct mail *mail, unsigned has_more)
{
    g_autoptr(GArray) nodes = mail_deliver(mail, &has_more);
    EACH (const uint32_t, node, nodes)
        SEQUENCE_ADD(&links->phase_ends, *node);
    return has_more;
}

static void wire_count(struct wire *wire, void *links)
{
    WIRE(wire, ((struct links *)links)->phases);
}

void phase_ends_finish(struct phase_ends *ends, struct links *links)
{
    SCOPED(mail) mail = mail_new(links->team, MAIN_TAG, sizeof(uint32_t));
    g_autoptr(GArray) rests = ARRAY_OF(struct run_of_nodes);
    uint32_t *nodes = g_new0(uint32_t, links->ranks);
    uint64_t posted = 0;
    EACH (const struct member, member, links->graph->members)
        if (member->process->rank >= 0)
            g_array_append_val(rests, ((struct run_of_nodes){member->first, member->end}));
    if (ends->collectives)
        array_order(ends->collectives, by_first_node);
    EACH (const struct collective, collective, ends->collectives) {
        sequence_read(&ends->nodes, collective->at, links->ranks, nodes);
        if (!ends_next_phase(rests, nodes))
            continue;
        links->phases++;
        for (guint rank = 0; rank < links->ranks; rank++) {
            g_array_index(rests, struct run_of_nodes, rank).first = nodes[rank] + 1;
            mail_post(&mail, graph_shard_of(links->graph, nodes[rank]), &nodes[rank]);
            if (++posted % NODES_PER_DELIVERY == 0)
                deliver(links, &mail, true);
        }
    }
    g_free(nodes);
    while (deliver(links, &mail, false))
        continue;
    team_broadcast(links->team, wire_count, links);
    g_clear_pointer(&ends->collectives, g_array_unref);
    sequence_clear(&ends->nodes);
}
