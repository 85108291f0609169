/* What waited for what, over all threads, streams and ranks of a run.
 *
 * A node is the moment at which something ends. It follows two earlier nodes, each after some time,
 * and then takes time of its own:
 *
 *     time = max(time of prev + lead, time of dep + delay) + own
 *
 * Once sealed, the graph gives back the recorded times. A replay works them out again with some of
 * these times changed. Times are nanoseconds since the run began, on the run's clock.
 *
 * The nodes lie in pages, most of which may be on disk. So a pointer to one is only good for the
 * next few accesses, and whatever goes through all of them should follow the run's time. For that
 * the pages are grouped into *slabs*, stretches of time that fit into memory.
 *
 * Under mpirun, each rank of a team holds a *shard*: the pages of some processes. The other pages
 * are absent there, but a node has the same number on all ranks. A node follows one of another
 * shard only through a *ghost*, which is a copy of that node's time. */
#ifndef WARPTRACE_GRAPH_GRAPH_H
#define WARPTRACE_GRAPH_GRAPH_H

#include "tools/base/groups.h"
#include "tools/base/pages.h"
#include "tools/base/sequence.h"
#include "tools/timeline/timeline.h"
#include "tools/trace/distributed/team.h"

#define ORIGIN 0 /* the node at time 0, which also stands for none */

enum role {
    ROLE_JOIN,    /* only takes the later of two nodes */
    ROLE_CALL,    /* prev: the call before; lead: the host code between */
    ROLE_RETURN,  /* of a call that waits; prev: its start; dep: what it waits for */
    ROLE_WORK,    /* prev: its launch; dep: what the GPU must finish first */
    ROLE_TRANSFER /* ends a kernel of NCCL; prev: its start, as work; dep: the other ranks */
};

/* The kind of a call for which call_is_long holds. A fix for the short calls of its line must not
 * apply to it. */
#define ACTIVITY_LONG_CALL (CALL_MPI + 1)

/* The stretch of work that starts late for an unknown reason. A quicker launch would not help it.
 */
#define ACTIVITY_LATE_START (STRETCH_UNKNOWN + 1)

/* An *activity* is what all nodes from one place in the program have in common. */
struct activity {
    const char *name;
    const struct site *site;
    const struct site *from; /* of the call before, if host work lies between */
    uint8_t role;            /* enum role */
    uint8_t kind;            /* enum call_kind, or enum work_kind */
    uint8_t stretch;         /* enum stretch */
    bool is_steady;
    bool ends_run;        /* false for a thread that only watches, and may outlast the others */
    bool is_acc;          /* a part of an OpenACC directive */
    uint16_t overhead_ns; /* the recorder's, in a call's own time or before work starts */
};

struct node {
    uint32_t prev, dep;
    uint32_t activity : 29;
    uint32_t is_ghost : 1; /* of `prev`; its activity is that of joins */
    uint32_t state : 2;    /* private to order.c */
    float lead, delay, own;
    double time; /* as recorded, until discount_overhead */
};

#define PAGE_NODES (BLOCK_BYTES / (uint32_t)sizeof(struct node))

struct lane {           /* where a node happens */
    int device, stream; /* -1 on the host */
    uint32_t thread;    /* on the host */
};

struct member { /* a process */
    const struct process *process;
    uint32_t first, end;  /* its nodes, in the order of its calls; no page has two members */
    GArray *lanes;        /* or NULL */
    GArray *lane_numbers; /* a uint16_t for each node: an index into `lanes`, plus 1 */
};

struct page_facts {
    uint32_t member; /* an index, plus 1 */
    uint32_t slab, shard;
    double time;       /* of the node in its middle */
    uint64_t last_run; /* the index of the last run in the order that needs this page */
};

struct run_of_nodes { /* within one page */
    uint32_t first, end;
};

struct graph {
    struct pages *pages;
    uint32_t count;     /* of nodes, with the unused ones at the end of a member's page */
    uint32_t real;      /* of nodes, without unused ones and ghosts; until sealed, of this shard */
    GArray *activities; /* the first is that of joins */
    GHashTable *activity_ids;
    GArray *followers; /* for each activity, the one that last came after it */
    uint32_t last_activity;
    GArray *members;
    GArray *page_facts;
    GArray *slab_ends; /* double; see layout_finish */

    /* Once all processes are read; see layout.h. The pages from this one on go to the shards in
     * turn, so that each shard can add nodes by itself. */
    struct team team;
    guint first_dealt_page;

    /* Once sealed: */
    struct sequence order; /* struct run_of_nodes; each node comes after those it follows */
    struct sequence rounds, crossings; /* see rounds.h */
    uint32_t last;                     /* the node that ends the recorded run */
    double latest;                     /* the latest recorded time of any node */
};

static inline const struct node *graph_node(const struct graph *graph, uint32_t id)
{
    return (const struct node *)pages_read(graph->pages, id / PAGE_NODES) + id % PAGE_NODES;
}

static inline struct node *graph_change(struct graph *graph, uint32_t id)
{
    return (struct node *)pages_change(graph->pages, id / PAGE_NODES) + id % PAGE_NODES;
}

#define NODE(graph, id) graph_node(graph, id)
#define TIME(graph, id) (graph_node(graph, id)->time)
#define ACTIVITY(graph, id) (&g_array_index((graph)->activities, struct activity, id))
#define ACTIVITY_OF(graph, node) ACTIVITY(graph, NODE(graph, node)->activity)
#define PAGE_FACTS(graph, page) (&g_array_index((graph)->page_facts, struct page_facts, page))

/* Returns the empty graph of a run. */
struct graph *graph_new(void);

/* Returns a *part*: the graph of one process. The caller sets the `end` of
 * its only member. */
struct graph *graph_new_part(const struct process *process, bool with_lanes);

/* Moves a part into the graph, and frees it. Returns the offset of its nodes, for graph_moved. */
uint32_t graph_take(struct graph *graph, struct graph *part);

/* Returns the activity's index. A new activity is added. */
uint32_t graph_activity_id(struct graph *graph, const struct activity *activity);

/* The facts of a part's page, without its member. */
struct page_facts graph_facts_of_part(const struct graph *part, guint page);

/* Appends a page that another shard holds. */
void graph_add_absent_page(struct graph *graph, struct page_facts facts);

static inline guint graph_shard_of(const struct graph *graph, uint32_t node)
{
    const guint page = node / PAGE_NODES;
    return page < graph->first_dealt_page ? PAGE_FACTS(graph, page)->shard
                                          : page % graph->team.size;
}

static inline bool graph_holds(const struct graph *graph, uint32_t node)
{
    return graph->team.size == 1 || graph_shard_of(graph, node) == graph->team.rank;
}

/* Returns the node itself, unless it is a ghost. */
static inline uint32_t graph_original(const struct graph *graph, uint32_t node)
{
    return NODE(graph, node)->is_ghost ? NODE(graph, node)->prev : node;
}

static inline uint32_t graph_moved(uint32_t node, uint32_t by)
{
    return node == ORIGIN ? ORIGIN : node + by;
}

void graph_free(struct graph *graph);

#define VIEWS_MAX 8 /* at one time, because each takes memory */

/* Several threads may read a graph at once, each through its own view, while nothing changes it. */
struct graph graph_view(const struct graph *graph);
void graph_view_close(struct graph *view);

/* Adds a node that was recorded to end at `time`. `lead` is the usual value, and is shortened to
 * fit the recorded times. The own time of a return or a transfer is found when the graph is sealed.
 */
uint32_t graph_add(struct graph *graph, struct activity activity, uint32_t prev, double lead,
                   double own, double time);

/* Makes a node also follow `dep`. `delay` is shortened to fit the recorded times. Returns the node
 * that has received `dep`, which may be a new join. */
uint32_t graph_depend(struct graph *graph, uint32_t node, uint32_t dep, double delay);

/* Like graph_depend, but always through a join. A change to the node's own delay then does not
 * shorten this delay. */
uint32_t graph_depend_apart(struct graph *graph, uint32_t node, uint32_t dep, double delay);

/* Returns a node that follows both nodes. */
uint32_t graph_join(struct graph *graph, uint32_t first, uint32_t second);

/* Returns a new ghost of a node that has this recorded time. */
uint32_t graph_add_ghost(struct graph *graph, uint32_t original, double time);

/* Sets the lane of the node that was last added to a part. */
void graph_set_lane(struct graph *graph, struct lane lane);

/* The member must have lanes. */
struct lane graph_lane_of(const struct member *member, uint32_t node);

/* order.c */

/* Orders the nodes. Time that nothing explains is added to the edge that each node waited for
 * last. All ranks of the team must call this. */
void graph_seal(struct graph *graph);

static inline guint graph_slab_of(const struct graph *graph, uint32_t node)
{
    return PAGE_FACTS(graph, node / PAGE_NODES)->slab;
}

/* True if it was `dep` that the node waited for last. It must not be a ghost. */
static inline bool graph_follows_dep(const struct graph *graph, const struct node *node)
{
    return TIME(graph, node->dep) + node->delay > TIME(graph, node->prev) + node->lead;
}

struct run_end { /* zeroed before the first node */
    double time;
    uint64_t node;
};

/* Of two nodes at the same time the higher number counts, whatever the order of the calls. */
static inline void run_end_extend(struct run_end *end, struct run_end other)
{
    if (other.time > end->time || (other.time == end->time && other.node > end->node))
        *end = other;
}

/* All ranks of the team must call this. Returns the latest of their ends. */
struct run_end graph_latest_end(const struct graph *graph, struct run_end own);

static inline bool graph_has_return(const struct graph *graph, uint32_t call)
{
    return call + 1 < graph->count && ACTIVITY_OF(graph, call + 1)->role == ROLE_RETURN;
}

/* NULL for a node that belongs to no process. */
static inline const struct member *graph_member_of(const struct graph *graph, uint32_t node)
{
    uint32_t number = PAGE_FACTS(graph, node / PAGE_NODES)->member;
    const struct member *member =
        number ? &g_array_index(graph->members, struct member, number - 1) : NULL;
    return member && node >= member->first && node < member->end ? member : NULL;
}

/* By how much the time between two nodes of processes may be wrong, as far as that is known. */
static inline double graph_clock_error(const struct graph *graph, uint32_t node, uint32_t other)
{
    return (double)(MAX(graph_member_of(graph, node)->process->clock.error, 0) +
                    MAX(graph_member_of(graph, other)->process->clock.error, 0));
}

#endif
