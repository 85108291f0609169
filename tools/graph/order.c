/* Puts the nodes into an order in which each comes after those that it follows. That order keeps
 * close to the run's time, so a pass along it needs few pages at once.
 *
 * The shards work in rounds. A shard that meets a ghost asks for its original, and goes on with
 * other nodes. It gets the answer in the round in which the original has been ordered. A later pass
 * can send the times in the same rounds, and then never waits in a circle. */
#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/graph/cycles.h"
#include "tools/graph/rounds.h"
#include "tools/trace/distributed/mail.h"

enum state {
    UNSEEN,
    ON_PATH,
    BLOCKED, /* behind a ghost that has no answer yet, or behind a cycle */
    ORDERED
};

#define STATE(sorter, id) (NODE((sorter)->graph, id)->state)

enum round_flag {
    HAS_LETTERS = 1 << 0,
    HAS_BLOCKED_MEMBERS = 1 << 1
};

struct letter {        /* between two shards, about a ghost */
    uint32_t original; /* ORIGIN in the answer */
    uint32_t ghost, sender;
};

struct follower { /* of a node that is not ordered: a blocked node, or another shard's ghost */
    uint32_t node, shard;
    struct follower *next;
};

struct sorter {
    struct graph *graph;
    uint32_t *path;
    size_t room;
    struct run_of_nodes run; /* the run that is being built */
    struct run_end end;
    double until;          /* the end of the current slab */
    GArray *rests;         /* struct run_of_nodes: what is left of each member of this shard */
    GHashTable *followers; /* by the node that they follow */
    GArray *woken;         /* uint32_t: blocked nodes that may be ready now */
    struct mail mail;
    unsigned flags;            /* of the current round */
    GArray *exports, *imports; /* struct crossing, of the current round */
};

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
    sorter->run.first = sorter->run.end;
}

static void keep_page(struct graph *graph, uint32_t node)
{
    PAGE_FACTS(graph, node / PAGE_NODES)->last_run = graph->order.len;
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
    keep_page(graph, id);
    keep_page(graph, node->prev);
    keep_page(graph, node->dep);
    calibrate(graph, node);
    const struct activity *activity = ACTIVITY(graph, node->activity);
    if (activity->role != ROLE_JOIN)
        graph->latest = MAX(graph->latest, node->time);
    if (activity->ends_run)
        run_end_extend(&sorter->end, (struct run_end){node->time, id});
}

static inline bool is_ready(const struct sorter *sorter, const struct node *node)
{
    return STATE(sorter, node->prev) == ORDERED && STATE(sorter, node->dep) == ORDERED;
}

/* Adds the next nodes of the page to the run for as long as they are ready. Long runs make a pass
 * quick. */
static void put_following(struct sorter *sorter, uint32_t id)
{
    for (; id % PAGE_NODES && STATE(sorter, id) <= ON_PATH; id++) {
        struct node *node = graph_change(sorter->graph, id);
        if (node->time > sorter->until || node->prev == ORIGIN || node->is_ghost ||
            !is_ready(sorter, node))
            return;
        put_next(sorter, id, node);
    }
}

static void post(struct sorter *sorter, guint shard, uint32_t original, uint32_t ghost)
{
    mail_post(&sorter->mail, shard, &(struct letter){original, ghost, sorter->graph->team.rank});
    sorter->flags |= HAS_LETTERS;
}

static void answer(struct sorter *sorter, uint32_t original, uint32_t ghost, guint shard)
{
    post(sorter, shard, ORIGIN, ghost);
    g_array_append_val(sorter->exports, ((struct crossing){original, shard}));
}

static void follow(struct sorter *sorter, uint32_t id, uint32_t follower, guint shard)
{
    const struct follower first = {follower, shard,
                                   g_hash_table_lookup(sorter->followers, AS_POINTER(id))};
    g_hash_table_insert(sorter->followers, AS_POINTER(id), copy_of(&first, sizeof first));
}

static void block(struct sorter *sorter, uint32_t id, struct node *node)
{
    node->state = BLOCKED;
    if (node->is_ghost)
        post(sorter, graph_shard_of(sorter->graph, node->prev), node->prev, id);
    else
        follow(sorter, STATE(sorter, node->prev) == ORDERED ? node->dep : node->prev, id,
               sorter->graph->team.rank);
}

static void wake_followers(struct sorter *sorter, uint32_t id)
{
    struct follower *first = g_hash_table_lookup(sorter->followers, AS_POINTER(id));
    g_hash_table_remove(sorter->followers, AS_POINTER(id));
    for (struct follower *next = first; next;) {
        g_autofree struct follower *follower = next;
        next = follower->next;
        if (follower->shard == sorter->graph->team.rank)
            g_array_append_val(sorter->woken, follower->node);
        else
            answer(sorter, id, follower->node, follower->shard);
    }
}

/* The neighbours of a woken node come next if they are ready, so that the runs are long. */
static void order_woken(struct sorter *sorter)
{
    while (sorter->woken->len) {
        uint32_t id = g_array_index(sorter->woken, uint32_t, sorter->woken->len - 1);
        g_array_set_size(sorter->woken, sorter->woken->len - 1);
        struct node *node = graph_change(sorter->graph, id);
        if (node->state == BLOCKED && !is_ready(sorter, node))
            block(sorter, id, node);
        while (node->state == BLOCKED && !node->is_ghost && is_ready(sorter, node)) {
            put_next(sorter, id, node);
            wake_followers(sorter, id);
            if (++id % PAGE_NODES == 0)
                break;
            node = graph_change(sorter->graph, id);
        }
    }
}

/* Orders a node and all that it follows, depth first. What cannot be ordered yet is blocked. */
static void order_from(struct sorter *sorter, uint32_t id)
{
    for (size_t depth = 0;;) {
        struct node *node = graph_change(sorter->graph, id);
        node->state = ON_PATH;
        if (!node->is_ghost &&
            (STATE(sorter, node->prev) == UNSEEN || STATE(sorter, node->dep) == UNSEEN)) {
            if (depth == sorter->room)
                sorter->path = g_renew(uint32_t, sorter->path, sorter->room = 2 * depth + 64);
            sorter->path[depth++] = id;
            id = STATE(sorter, node->prev) == UNSEEN ? node->prev : node->dep;
            continue;
        }
        if (node->is_ghost || !is_ready(sorter, node)) {
            block(sorter, id, node);
        } else {
            put_next(sorter, id, node);
            put_following(sorter, id + 1);
        }
        while (depth && STATE(sorter, sorter->path[depth - 1]) == ORDERED)
            depth--;
        if (!depth)
            return;
        id = sorter->path[--depth];
    }
}

/* Orders a member's nodes up to the end of the slab. Returns false if it stops at a blocked one. */
static bool order_member(struct sorter *sorter, struct run_of_nodes *rest)
{
    for (; rest->first < rest->end; rest->first++) {
        if (STATE(sorter, rest->first) == ORDERED)
            continue;
        if (TIME(sorter->graph, rest->first) > sorter->until)
            break;
        if (STATE(sorter, rest->first) == UNSEEN)
            order_from(sorter, rest->first);
        if (STATE(sorter, rest->first) == BLOCKED)
            return false;
    }
    return true;
}

/* The answers are noted before the nodes that they release. */
static void read_letters(struct sorter *sorter, const GArray *letters)
{
    struct graph *graph = sorter->graph;
    EACH (const struct letter, letter, letters)
        if (letter->original == ORIGIN)
            g_array_append_val(sorter->imports, ((struct crossing){letter->ghost, letter->sender}));
    end_run(sorter);
    rounds_add(graph, sorter->exports, sorter->imports);
    g_array_set_size(sorter->exports, 0);
    EACH (const struct crossing, import, sorter->imports) {
        graph_change(graph, import->node)->state = ORDERED;
        wake_followers(sorter, import->node);
    }
    g_array_set_size(sorter->imports, 0);
    order_woken(sorter);
    EACH (const struct letter, letter, letters) {
        if (letter->original == ORIGIN)
            continue;
        if (STATE(sorter, letter->original) == UNSEEN)
            order_from(sorter, letter->original);
        if (STATE(sorter, letter->original) == ORDERED)
            answer(sorter, letter->original, letter->ghost, letter->sender);
        else
            follow(sorter, letter->original, letter->ghost, letter->sender);
    }
}

/* Wrong times or a wrong match can close a cycle. Then a member is blocked, although no letter is
 * on its way. */
static void cut_cycles(struct sorter *sorter, const GArray *starts)
{
    g_autoptr(GArray) blocked = ARRAY_OF(uint32_t);
    GHashTableIter each;
    g_hash_table_iter_init(&each, sorter->followers);
    for (gpointer first; g_hash_table_iter_next(&each, NULL, &first);)
        for (const struct follower *follower = first; follower; follower = follower->next)
            if (follower->shard == sorter->graph->team.rank &&
                STATE(sorter, follower->node) == BLOCKED)
                g_array_append_val(blocked, follower->node);
    cycles_cut(sorter->graph, blocked, starts, sorter->woken);
    order_woken(sorter);
}

/* A shard sends its answers before it goes on, so that the others can go on at the same time. */
static void order_slab(struct sorter *sorter)
{
    g_autoptr(GArray) starts = ARRAY_OF(uint32_t); /* the first blocked node of each member */
    for (;;) {
        g_array_set_size(starts, 0);
        if (!(sorter->flags & HAS_LETTERS))
            EACH (struct run_of_nodes, rest, sorter->rests)
                if (!order_member(sorter, rest))
                    g_array_append_val(starts, rest->first);
        unsigned flags = sorter->flags | (starts->len ? HAS_BLOCKED_MEMBERS : 0);
        sorter->flags = 0;
        g_autoptr(GArray) letters = mail_deliver(&sorter->mail, &flags);
        read_letters(sorter, letters);
        if (!flags)
            return;
        if (flags == HAS_BLOCKED_MEMBERS)
            cut_cycles(sorter, starts);
    }
}

static struct sorter sorter_new(struct graph *graph)
{
    return (struct sorter){graph,
                           .rests = ARRAY_OF(struct run_of_nodes),
                           .followers = g_hash_table_new(NULL, NULL),
                           .woken = ARRAY_OF(uint32_t),
                           .mail = mail_new(graph->team, MAIN_TAG, sizeof(struct letter)),
                           .exports = ARRAY_OF(struct crossing),
                           .imports = ARRAY_OF(struct crossing)};
}

static void free_followers(gpointer node G_GNUC_UNUSED, gpointer first,
                           gpointer unused G_GNUC_UNUSED)
{
    for (struct follower *next = first; next;) {
        g_autofree struct follower *follower = next;
        next = follower->next;
    }
}

static void sorter_clear(struct sorter *sorter)
{
    g_hash_table_foreach(sorter->followers, free_followers, NULL);
    g_hash_table_destroy(sorter->followers);
    g_free(sorter->path);
    g_array_unref(sorter->rests);
    g_array_unref(sorter->woken);
    g_array_unref(sorter->exports);
    g_array_unref(sorter->imports);
    mail_clear(&sorter->mail);
}

struct run_end graph_latest_end(const struct graph *graph, struct run_end own)
{
    g_autoptr(GArray) all = mail_collect(graph->team, &own, sizeof own);
    EACH (const struct run_end, end, all)
        run_end_extend(&own, *end);
    return own;
}

/* Each shard has an origin of its own. Rank 0 may borrow any page, so it must know of all. */
static void add_up_shards(struct graph *graph)
{
    const struct totals {
        double latest;
        uint32_t real, pages;
    } own = {graph->latest, graph->real - 1, graph->pages->count};
    g_autoptr(GArray) all = mail_collect(graph->team, &own, sizeof own);
    graph->real = 1;
    EACH (const struct totals, totals, all) {
        graph->latest = MAX(graph->latest, totals->latest);
        graph->real += totals->real;
        while (graph->team.rank == 0 && graph->pages->count < totals->pages)
            graph_add_absent_page(graph, (struct page_facts){0});
    }
}

/* A join that no member's node follows may be left out. */
void graph_seal(struct graph *graph)
{
    SCOPED(sorter) sorter = sorter_new(graph);
    graph_change(graph, ORIGIN)->state = ORDERED;
    EACH (const struct member, member, graph->members)
        if (member->first < member->end && graph_holds(graph, member->first))
            g_array_append_val(sorter.rests, ((struct run_of_nodes){member->first, member->end}));
    progress_start("ordering events", graph->slab_ends->len);
    EACH (const double, until, graph->slab_ends) {
        sorter.until = *until;
        order_slab(&sorter);
        progress_add(1);
    }
    graph->last = (uint32_t)graph_latest_end(graph, sorter.end).node;
    add_up_shards(graph);
}
