/* Builds the graph of a run from its timelines. Each process is linked by itself into a *part*, on
 * any thread or rank. One thread then adds the parts to the run's links, in the order of the
 * processes. */
#ifndef WARPTRACE_GRAPH_LINKS_H
#define WARPTRACE_GRAPH_LINKS_H

#include "tools/graph/remedy.h"
#include "tools/trace/channels.h"
#include "tools/trace/clocks.h"

#define SPACING_NS 900 /* between two operations that are already queued on a GPU */

enum wait_kind {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_COLLECTIVE,
    WAIT_NCCL_MUTUAL, /* in a collective, or in a kernel that both sends and receives */
    WAIT_NCCL_ONE_WAY,
    WAIT_KIND_COUNT
};

#define WAITS_OF_MPI ((1U << WAIT_NCCL_MUTUAL) - 1)

struct wait {        /* of an MPI call or a kernel of NCCL, for the last of its partners */
    uint32_t waiter; /* the node of its end; the node before is its start */
    uint32_t late;   /* the node at which the partner began */
    enum wait_kind kind;
};

struct links {
    const struct run *run;
    struct graph *graph;
    struct remedy overhead; /* removes the recorder's overhead, beyond that of each call */

    struct groups gpus;    /* the GPUs that processes share */
    struct remedy sharing; /* gives each of those processes a GPU of its own */

    struct process_ends ends;          /* only in a part */
    struct channels *channels;         /* only in the run's links, until they are finished */
    GArray *waits;                     /* a sequence for each slab; see links_waits */
    struct sequence world_collectives; /* for each collective of all ranks, the node of each rank */
    guint ranks;                       /* how many processes have a rank */
    int64_t messages, unmatched;       /* of MPI */
    bool has_nccl;
};

struct links *links_new(const struct run *run);
void links_free(struct links *links); /* or a part */

/* Returns the empty part of a process. With lanes, it knows the stream or thread of each node. */
struct links *links_new_part(const struct run *run, const struct process *process, bool has_lanes);

/* Links the process, and sets the `holder` of its work. The nodes of its calls and work then count
 * from the start of the part. */
void links_fill_part(struct links *part, struct timeline *timeline);

/* Sends a filled part into an empty one. */
void links_wire_part(struct wire *wire, struct links *part);

/* Takes over and frees the part. Returns the offset of its nodes, for graph_moved. */
uint32_t links_take(struct links *links, struct links *part);

/* Links the processes to each other, and seals the graph. */
void links_finish(struct links *links);

/* Converts a time on a process's clock to nanoseconds since the run began. */
static inline double run_time(const struct run *run, const struct process *process, int64_t time)
{
    return (double)(clock_time(&process->clock, time) + run->realtime_offset - run->start);
}

/* streams.c: the nodes of one process, and what they wait for */
void streams_link(struct links *part, struct timeline *timeline);

/* gpus.c: work that must share a GPU's multiprocessors or copy engines */
void gpus_link(struct links *part, const struct timeline *timeline);
void gpus_wire(struct wire *wire, struct links *part);
void gpus_take(struct links *links, const struct links *part, uint32_t by);
void gpus_clear(struct links *links);

/* The node whose delay is the switch from another process's work to this one, or ORIGIN. */
uint32_t gpus_switch_before(const struct links *links, uint32_t work);

/* ends.c */
void ends_collect(struct links *part, const struct timeline *timeline);
void ends_take(struct links *links, struct links *part, uint32_t by);

/* messages.c */
void messages_link(struct links *links);

/* Returns a new array of the waits in a slab, ordered by node. `graph` may be a view. `kinds` has a
 * bit for each enum wait_kind that is wanted. */
GArray *links_waits(const struct links *links, const struct graph *graph, guint slab,
                    unsigned kinds);

#endif
