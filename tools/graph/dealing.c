/* Deals the channels to the shards, so that the ends of each message and collective meet on one. */
#include "tools/base/arrays.h"
#include "tools/graph/ends.h"
#include "tools/graph/layout.h"
#include "tools/trace/distributed/mail.h"

#define ENDS_PER_EXCHANGE (1 << 18)
#define SCATTERING UINT64_C(0x9E3779B97F4A7C15) /* 2^64 over the golden ratio */

struct dealer {
    const struct links *links;
    const guint *pages;
    struct channels *channels; /* that this shard gets */
    struct wire *wires;
    GArray **piles; /* by shard: the ends of the current batch */
    guint unsent;
};

/* A message goes to its receiver's shard, if the run's processes are its ranks in order. The
 * collectives are spread evenly over the shards of all processes. */
static guint home_of(const struct graph *graph, const struct end_batch *batch,
                     const struct end *end)
{
    const uint64_t index = batch->kind == POST_COLLECTIVE
                               ? ((uint64_t)batch->key.comm + end->tag) * SCATTERING >> 32
                               : (guint)batch->key.receiver;
    const struct member *member =
        &g_array_index(graph->members, struct member, index % graph->members->len);
    return graph_shard_of(graph, member->first);
}

static void wire_batch(struct wire *wire, struct end_batch *batch, const struct run *run)
{
    WIRE(wire, batch->key);
    WIRE(wire, batch->kind);
    const ptrdiff_t index =
        WIRED(wire, (ptrdiff_t){batch->process ? batch->process - run_leader(run) : -1});
    batch->process = index < 0 ? NULL : run_leader(run) + index;
    wire_array(wire, batch->ends);
}

static void exchange(struct dealer *dealer)
{
    const struct team team = dealer->links->team;
    g_autoptr(GArray) ends = ARRAY_OF(struct end);
    team_exchange(team, MAIN_TAG, dealer->wires);
    for (struct wire *wire = dealer->wires; wire < dealer->wires + team.size; wire++) {
        while (wire->at < wire->size) {
            struct end_batch batch = {.ends = ends};
            wire_batch(wire, &batch, dealer->links->run);
            channels_add_batch(dealer->channels, &batch);
        }
        wire_clear(wire);
    }
    dealer->unsent = 0;
}

static void deal_batch(void *state, const struct end_batch *batch)
{
    struct dealer *dealer = state;
    const struct links *links = dealer->links;
    EACH (struct end, end, batch->ends) {
        end->post = layout_moved(dealer->pages, end->post);
        end->done = layout_moved(dealer->pages, end->done);
        const guint home = home_of(links->graph, batch, end);
        ARRAY_ADD(dealer->piles[home], *end);
    }
    for (guint shard = 0; shard < links->team.size; shard++) {
        g_autoptr(GArray) pile = g_steal_pointer(&dealer->piles[shard]);
        if (pile)
            wire_batch(&dealer->wires[shard],
                       &(struct end_batch){batch->key, batch->kind, batch->process, pile},
                       links->run);
    }
    dealer->unsent += batch->ends->len;
    if (dealer->unsent >= ENDS_PER_EXCHANGE && mail_any(links->team, true))
        exchange(dealer);
}

void ends_deal(struct links *links, const guint *pages)
{
    if (links->team.size == 1)
        return;
    struct dealer dealer = {links, pages, channels_new(links->run), team_wires_new(links->team),
                            .piles = g_new0(GArray *, links->team.size)};
    channels_each_batch(links->channels, deal_batch, &dealer);
    while (mail_any(links->team, dealer.unsent > 0))
        exchange(&dealer);
    channels_free(links->channels);
    links->channels = dealer.channels;
    team_wires_free(links->team, dealer.wires);
    g_free(dealer.piles);
}
