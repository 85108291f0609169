/* Carries wires between the ranks of mpirun.
 *
 * A *team* is the first few ranks. They run the same code at the same time, and exchange data at
 * the same places in it. A team of one works without MPI. Several threads of each rank may exchange
 * at once, if each uses another tag. */
#ifndef WARPTRACE_TRACE_DISTRIBUTED_TEAM_H
#define WARPTRACE_TRACE_DISTRIBUTED_TEAM_H

#include "tools/trace/distributed/wire.h"

#define MAIN_TAG 0

struct transport;

struct team {
    guint rank, size;
};

#define TEAM_OF_ONE ((struct team){0, 1})

/* Call it once, before anything is sent. */
void team_connect(const struct transport *transport);

/* The tag for an item of a pipeline that all ranks run. A pipeline begins its items in order, so
 * the ranks cannot wait for each other in a circle. */
guint team_tag_of(guint item);

/* These two use MAIN_TAG. */
void team_send(guint to, const struct wire *wire);
struct wire team_receive(guint from);

/* Returns an empty wire for each rank. */
struct wire *team_wires_new(struct team team);
void team_wires_free(struct team team, struct wire *wires);

/* Sends each rank its wire, and replaces that wire by the one that the rank has sent here. */
void team_exchange(struct team team, guint tag, struct wire *wires);

/* The same among some ranks: it sends only the wires that hold something, and receives only from
 * the ranks for which `is_expected` is set. */
void team_exchange_some(struct team team, guint tag, struct wire *wires, const bool *is_expected);

/* Sends what rank 0 writes in `wire_state` to the other ranks, which read it with that function. */
void team_broadcast(struct team team, void (*wire_state)(struct wire *wire, void *state),
                    void *state);

#endif
