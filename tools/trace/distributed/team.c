/* A wire travels in pieces, because MPI's counts are of type int. Its last piece is not full. */
#include "tools/trace/distributed/team.h"

#include <sched.h>

#include "tools/trace/distributed/transport.h"

#define PIECE_BYTES (1 << 28)
#define ITEM_TAGS 32767 /* MPI guarantees the tags up to this number */

/* MPI's own waits would spin on a core that others need. So a wait polls, and after a moment
 * sleeps between polls, for a small share of the time that it has waited. */
#define SPIN_US 100
#define WAITED_PER_SLEPT 64
#define SLEEP_MAX_US 2000

static struct {
    const struct transport *transport;
    GMutex lock;
} mpi;

void team_connect(const struct transport *transport)
{
    mpi.transport = transport;
}

guint team_tag_of(guint item)
{
    return MAIN_TAG + 1 + item % ITEM_TAGS;
}

/* Releases the lock for a while. `since` must be 0 at the start of a wait. */
static void pause_polling(gint64 *since)
{
    const gint64 now = g_get_monotonic_time();
    *since = *since ? *since : now;
    g_mutex_unlock(&mpi.lock);
    if (now - *since < SPIN_US)
        sched_yield();
    else
        g_usleep(MIN((now - *since) / WAITED_PER_SLEPT, SLEEP_MAX_US));
    g_mutex_lock(&mpi.lock);
}

/* The next three need the lock. */

static void start_sending(guint to, guint tag, const struct wire *wire, GPtrArray *requests)
{
    for (size_t at = 0; at <= wire->at; at += PIECE_BYTES)
        g_ptr_array_add(requests, mpi.transport->start_send((int)to, (int)tag,
                                                            at ? wire->data + at : wire->data,
                                                            (int)MIN(wire->at - at, PIECE_BYTES)));
}

static void finish_sending(const GPtrArray *requests)
{
    for (guint i = 0; i < requests->len; i++)
        for (gint64 since = 0; !mpi.transport->finish_send(requests->pdata[i]);)
            pause_polling(&since);
}

static struct wire receive(guint from, guint tag)
{
    struct wire wire = {.is_reading = true, .sender = from};
    for (int bytes = PIECE_BYTES; bytes == PIECE_BYTES; wire.size += bytes) {
        for (gint64 since = 0; !mpi.transport->probe((int)from, (int)tag, &bytes);)
            pause_polling(&since);
        wire.data = g_realloc(wire.data, wire.size + bytes);
        mpi.transport->receive((int)from, (int)tag, wire.size ? wire.data + wire.size : wire.data,
                               bytes);
    }
    return wire;
}

void team_send(guint to, const struct wire *wire)
{
    g_autoptr(GPtrArray) requests = g_ptr_array_new();
    g_mutex_lock(&mpi.lock);
    start_sending(to, MAIN_TAG, wire, requests);
    finish_sending(requests);
    g_mutex_unlock(&mpi.lock);
}

struct wire team_receive(guint from)
{
    g_mutex_lock(&mpi.lock);
    struct wire wire = receive(from, MAIN_TAG);
    g_mutex_unlock(&mpi.lock);
    return wire;
}

struct wire *team_wires_new(struct team team)
{
    return g_new0(struct wire, team.size);
}

void team_wires_free(struct team team, struct wire *wires)
{
    for (guint rank = 0; rank < team.size; rank++)
        wire_clear(&wires[rank]);
    g_free(wires);
}

void team_exchange_some(struct team team, guint tag, struct wire *wires, const bool *is_expected)
{
    wire_rewind(&wires[team.rank]);
    wires[team.rank].sender = team.rank;
    if (team.size == 1)
        return;
    g_autoptr(GPtrArray) requests = g_ptr_array_new();
    struct wire *sent = team_wires_new(team);
    g_mutex_lock(&mpi.lock);
    for (guint rank = 0; rank < team.size; rank++)
        if (rank != team.rank && (wires[rank].at || !is_expected))
            start_sending(rank, tag, &wires[rank], requests);
    for (guint rank = 0; rank < team.size; rank++) {
        if (rank == team.rank)
            continue;
        sent[rank] = wires[rank];
        wires[rank] = !is_expected || is_expected[rank] ? receive(rank, tag) : (struct wire){0};
    }
    finish_sending(requests);
    g_mutex_unlock(&mpi.lock);
    team_wires_free(team, sent);
}

void team_exchange(struct team team, guint tag, struct wire *wires)
{
    team_exchange_some(team, tag, wires, NULL);
}

void team_broadcast(struct team team, void (*wire_state)(struct wire *wire, void *state),
                    void *state)
{
    if (team.size == 1)
        return;
    g_autoptr(GPtrArray) requests = g_ptr_array_new();
    SCOPED(wire) wire = team.rank ? team_receive(0) : (struct wire){0};
    wire_state(&wire, state);
    g_mutex_lock(&mpi.lock);
    for (guint rank = 1; team.rank == 0 && rank < team.size; rank++)
        start_sending(rank, MAIN_TAG, &wire, requests);
    finish_sending(requests);
    g_mutex_unlock(&mpi.lock);
}
