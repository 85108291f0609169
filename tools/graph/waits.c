#include "tools/graph/waits.h"

#include <stdlib.h>

#include "tools/base/arrays.h"
#include "tools/trace/distributed/mail.h"

/* With this delay, the paths of all kernels lead to the same one of equally late partners. */
#define TIE_NS 1

uint32_t waits_stand_in(struct graph *graph, GHashTable *ghosts, uint32_t node, double time)
{
    if (graph_holds(graph, node))
        return node;
    uint32_t ghost = (uint32_t)AS_NUMBER(g_hash_table_lookup(ghosts, AS_POINTER(node)));
    if (!ghost) {
        ghost = graph_add_ghost(graph, node, time);
        g_hash_table_insert(ghosts, AS_POINTER(node), AS_POINTER(ghost));
    }
    return ghost;
}

/* A call that completes several requests has waited for the last of them. A rank that is late to
 * receive is mostly late to send too, and the late send is the better explanation. */
static bool explains_better(const struct wait *wait, const struct wait *than)
{
    return wait->time - (wait->kind == WAIT_LATE_RECEIVER ? SLOW_SEND_NS : 0) >
           than->time - (than->kind == WAIT_LATE_RECEIVER ? SLOW_SEND_NS : 0);
}

/* The order in which waits arrive and the numbers of joins depend on the shards. This does not. */
static int by_partner(const void *a, const void *b)
{
    const struct wait *left = a;
    const struct wait *right = b;
    int order = COMPARE(left->late, right->late);
    order = order ? order : COMPARE(left->dep != left->late, right->dep != right->late);
    return order ? order : COMPARE(left->kind, right->kind);
}

/* The ghosts are made first, so that the joins are consecutive nodes. */
static void add_waits_of_node(struct links *links, struct wait *waits, guint count,
                              GHashTable *ghosts)
{
    struct graph *graph = links->graph;
    const uint32_t waiter = waits->waiter;
    const struct wait *last = NULL;
    uint32_t known = graph_original(graph, NODE(graph, waiter)->dep);
    qsort(waits, count, sizeof *waits, by_partner);
    for (const struct wait *wait = waits; wait < waits + count; wait++)
        waits_stand_in(graph, ghosts, wait->dep, wait->time);
    for (const struct wait *wait = waits; wait < waits + count; known = (wait++)->dep) {
        if (wait->dep != known)
            graph_depend(graph, waiter, waits_stand_in(graph, ghosts, wait->dep, wait->time),
                         wait->kind == WAIT_NCCL_MUTUAL ? TIE_NS : 0);
        if (wait->is_late && (!last || explains_better(wait, last)))
            last = wait;
    }
    if (last)
        SEQUENCE_ADD(&g_array_index(links->waits, struct sequence, graph_slab_of(graph, waiter)),
                     *last);
}

void waits_add(struct links *links, GArray *waits, GHashTable *ghosts)
{
    array_sort_by_number(waits);
    struct wait *all = (struct wait *)(void *)waits->data;
    for (guint first = 0, end = 0; first < waits->len; first = end) {
        while (end < waits->len && all[end].waiter == all[first].waiter)
            end++;
        add_waits_of_node(links, all + first, end - first, ghosts);
    }
}

/* A call may have several stored waits, from requests in different slabs. The best one is kept. */
GArray *waits_of_shard(const struct links *links, guint slab, unsigned kinds)
{
    const struct sequence *stored = &g_array_index(links->waits, struct sequence, slab);
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct wait));
    guint kept = 0;
    sequence_load(stored, 0, stored->len, waits);
    array_sort_by_number(waits);
    struct wait *all = (struct wait *)(void *)waits->data;
    EACH (const struct wait, wait, waits) {
        if (!(kinds >> wait->kind & 1))
            continue;
        bool is_new = !kept || all[kept - 1].waiter != wait->waiter;
        kept += is_new;
        if (is_new || explains_better(wait, &all[kept - 1]))
            all[kept - 1] = *wait;
    }
    return g_array_set_size(waits, kept);
}

struct collecting {
    guint slab;
    unsigned kinds;
    GArray *waits;
};

static void wire_question(struct wire *wire, void *state)
{
    struct collecting *collecting = state;
    WIRE(wire, collecting->slab);
    WIRE(wire, collecting->kinds);
}

void waits_collecting_job(struct links *links, void *state)
{
    struct collecting *collecting = state ? state : &(struct collecting){0};
    team_broadcast(links->team, wire_question, collecting);
    SCOPED(mail) mail = mail_new(links->team, MAIN_TAG, sizeof(struct wait));
    g_autoptr(GArray) own = waits_of_shard(links, collecting->slab, collecting->kinds);
    EACH (const struct wait, wait, own)
        mail_post(&mail, 0, wait);
    collecting->waits = mail_deliver(&mail, NULL);
    if (!state)
        g_array_unref(collecting->waits);
}

GArray *waits_of_all(struct links *links, guint slab, unsigned kinds)
{
    struct collecting collecting = {slab, kinds, NULL};
    shards_run(links, waits_collecting_job, &collecting);
    array_sort_by_number(collecting.waits);
    return collecting.waits;
}
