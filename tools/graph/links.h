/* Builds the graph of a run from its timelines. Each process is linked by itself into a *part*, on
 * any thread. One thread then adds the parts to the run's links, in the order of the processes.
 * Under mpirun a part stays on the rank that has made it; see shards.h. */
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

struct links {
    const struct run *run;
    struct graph *graph;
    struct team team;
    GArray *jobs; /* that the team can run */

    struct remedy overhead; /* removes the recorder's overhead, beyond that of each call */

    struct groups gpus;    /* the GPUs that processes share */
    struct remedy sharing; /* gives each of those processes a GPU of its own */

    struct process_ends ends;    /* only in a part */
    struct channels *channels;   /* only in the run's links, until they are finished */
    GArray *waits;               /* a sequence for each slab; see waits.h */
    guint phases;                /* one more than the collectives of all ranks */
    struct sequence phase_ends;  /* for each of those, the node of each rank of this shard */
    guint ranks;                 /* how many processes have a rank */
    int64_t messages, unmatched; /* of MPI */
    bool has_nccl;
};

/* Rank 0 may set `team` until it takes the first part. */
struct links *links_new(const struct run *run);

/* Also frees a part. On rank 0 it dismisses the team. */
void links_free(struct links *links);

/* Returns the empty part of a process. With lanes, it knows the stream or thread of each node. */
struct links *links_new_part(const struct run *run, const struct process *process, bool has_lanes);

/* Links the process, and sets the `holder` of its work. The nodes of its calls and work then count
 * from the start of the part. */
void links_fill_part(struct links *part, struct timeline *timeline);

/* Takes over and frees the part. Returns the offset of its nodes, for graph_moved. */
uint32_t links_take(struct links *links, struct links *part);

/* A worker writes what rank 0 must know of a filled part. Rank 0 takes that in its place. */
void links_put_outline(struct wire *wire, struct links *part);
uint32_t links_take_outline(struct links *links, struct wire *wire);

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
void gpus_take(struct links *links, const struct links *part, uint32_t by);
void gpus_clear(struct links *links);

/* Edits the remedy so that these nodes of work need no switch from another process's work. */
void gpus_drop_switches(struct links *links, const GArray *works, struct remedy *remedy);

/* ends.c */
void ends_collect(struct links *part, const struct timeline *timeline);
void ends_take(struct links *links, struct links *part, uint32_t by);

/* dealing.c: `pages` is from layout_finish */
void ends_deal(struct links *links, const guint *pages);

/* messages.c */
void messages_link(struct links *links);

#endif
