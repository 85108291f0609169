/* The one rule by which messages and collectives are matched across the ranks of a run.
 *
 * A *channel* is an API, a communicator, a sender, a receiver and a tag. Messages on a channel do
 * not overtake each other, so its n-th posted send belongs to its n-th posted receive. The rest is
 * unmatched. If the two counts differ and one of the processes lacks records, the order is unknown,
 * and the whole channel is unmatched. The parts of a collective share an API, a communicator and
 * an ordinal. Nothing is matched in a run that holds several jobs.
 *
 * An *end* is a send, a receive, or one rank's part in a collective. Each user has a struct of its
 * own for ends, which must begin with a uint32_t for the tag or ordinal. Ends wait in a sequence,
 * so memory grows with the pairs of ranks that communicate, and not with messages or tags. */
#ifndef WARPTRACE_TRACE_CHANNELS_H
#define WARPTRACE_TRACE_CHANNELS_H

#include "libtrace/format/records.h"
#include "tools/base/functions.h"
#include "tools/base/groups.h"
#include "tools/trace/distributed/wire.h"

#define ALL_RANKS (-1)

struct channel_key {
    int64_t comm;
    int receiver, sender; /* world ranks; ALL_RANKS for a collective */
    int tag;              /* or a collective's ordinal */
    enum domain domain;
};

#define CHANNEL_COLUMNS                                                                 \
    (DB_COLUMN(comm_op, domain) | DB_COLUMN(comm_op, kind) | DB_COLUMN(comm_op, comm) | \
     DB_COLUMN(comm_op, peer) | DB_COLUMN(comm_op, tag) | DB_COLUMN(comm_op, ordinal))

/* Finds the channel of an operation of `rank`, from CHANNEL_COLUMNS. Returns false if it can have
 * no partner, because its communicator, peer or ordinal is unknown. */
bool channel_key_of(const struct comm_op_row *op, int rank, struct channel_key *key);

/* The same for NCCL. Its channels have ranks in the communicator, and the ordinal as their tag.
 * Each operation in a CUDA graph has channels of its own, whose tag is the number of the replay. */
bool channel_key_of_nccl(const struct nccl_op_row *op, const struct process *process,
                         struct channel_key *key);

/* Orders by receiver, sender, communicator, tag and API. Takes structs that begin with a key. */
int channel_compare(gconstpointer a, gconstpointer b);

/* Counting. The set holds one struct channel_balance for each channel whose `open` is not 0, and
 * can be searched with a key. Free it with g_hash_table_destroy. */

struct channel_balance {
    struct channel_key key;
    int64_t open; /* sends minus receives */
};

GHashTable *channel_balances_new(void);
void channel_balances_add(GHashTable *balances, struct channel_key key, int64_t sends);

/* Pairing. Any thread may collect the ends of a process. One thread then adds and matches them. */

struct end_list { /* of one communicator, sender and receiver, and with one enum post_kind */
    struct group_key key;
    GArray *ends;
};

struct process_ends {
    const struct process *process;
    size_t size;         /* of an end */
    struct groups lists; /* struct end_list */
};

struct process_ends process_ends_new(const struct process *process, size_t size);

/* Copies the end, and sets its first member to the key's tag. */
void process_ends_add(struct process_ends *ends, struct channel_key key, enum post_kind kind,
                      const void *end);

/* Call this after the last add. `by_posting` compares two ends; ties keep their order. */
void process_ends_sort(struct process_ends *ends, GCompareFunc by_posting);

/* Sends sorted ends. The reader's must be new. */
void process_ends_wire(struct wire *wire, struct process_ends *ends);
void process_ends_clear(struct process_ends *ends);

struct channels *channels_new(const struct run *run);
void channels_free(struct channels *channels);

/* Takes the ends over and clears `ends`. Call it once for each process, in any order. */
void channels_add(struct channels *channels, struct process_ends *ends);

struct matched_message { /* valid during the callback */
    const struct process *sender, *receiver;
    const void *send, *receive;
};

/* Hands over the messages between the processes that have been added, and forgets them. */
void channels_match_messages(struct channels *channels,
                             void (*take)(void *state, const struct matched_message *message),
                             void *state);

/* Once all processes are added, hands over the ends of each collective, in the order in which the
 * processes were added. */
void channels_match_collectives(struct channels *channels, void (*take)(void *state, GArray *ends),
                                void *state);

/* Moving. The ranks of mpirun match the channels separately, so ends must get to the right rank. */

/* The sorted ends of one process, of one kind, whose keys differ only in the tag. */
struct end_batch {
    struct channel_key key; /* its tag is 0 */
    enum post_kind kind;
    const struct process *process; /* NULL for collectives */
    GArray *ends;
};

/* Hands over all that was added, before any of it is matched. The callback may change the ends. */
void channels_each_batch(const struct channels *channels,
                         void (*take)(void *state, const struct end_batch *batch), void *state);

void channels_add_batch(struct channels *channels, const struct end_batch *batch);

#endif
