#include "tools/timeline/matching.h"

#include "libtrace/format/records.h"
#include "tools/base/arrays.h"
#include "tools/db/schema.h"
#include "tools/trace/clocks.h"

struct half {
    int64_t comm, bytes;
    int64_t call, start, end;
    int64_t posted; /* when; among equals the id of the message decides */
    uint32_t id, thread;
    int peer, tag;
    bool is_send;
};

/* What one process has sent to another, or received from it. */
struct batch {
    const struct process *process;
    guint count;
    struct half halves[];
};

struct pairing {
    pair_taker *take;
    void *state;
    bool is_one_job;
    GHashTable *waiting; /* batches, by sender and receiver */
    int64_t unpaired;
};

struct pairing *pairing_new(const struct run *run, pair_taker *take, void *state)
{
    struct pairing *pairing = g_new(struct pairing, 1);
    *pairing = (struct pairing){take, state, !run_has_rank_twice(run),
                                g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
    return pairing;
}

static void add_half(void *halves, const int64_t *cells)
{
    int64_t start = CLAMP(cells[7], 0, TIME_MAX);
    struct half half = {.id = (uint32_t)cells[0],
                        .is_send = cells[1] != 0,
                        .comm = cells[2],
                        .peer = (int)cells[3],
                        .tag = (int)cells[4],
                        .bytes = CLAMP(cells[5], 0, EVENT_BYTES_MAX),
                        .call = cells[6],
                        .start = start,
                        .end = start + CLAMP(cells[8], 0, DURATION_MAX),
                        .thread = (uint32_t)cells[9],
                        .posted = cells[10]};
    g_array_append_val(halves, half);
}

static int by_channel(const struct half *left, const struct half *right)
{
    return left->comm != right->comm ? COMPARE(left->comm, right->comm)
                                     : COMPARE(left->tag, right->tag);
}

static int by_batch(const struct half *left, const struct half *right)
{
    return left->peer != right->peer ? COMPARE(left->peer, right->peer)
                                     : COMPARE(left->is_send, right->is_send);
}

static int by_turn(gconstpointer a, gconstpointer b)
{
    const struct half *left = a;
    const struct half *right = b;
    int order = by_batch(left, right);
    order = order ? order : by_channel(left, right);
    order = order ? order : COMPARE(left->posted, right->posted);
    return order ? order : COMPARE(left->id, right->id);
}

static struct message_end end_of(const struct batch *batch, const struct half *half)
{
    return (struct message_end){batch->process, half->call, half->start, half->end, half->thread};
}

/* False if it arrived before it was sent, by more than the clocks can be off. */
static bool is_possible(const struct message_pair *pair)
{
    const struct clock *sender = &pair->send.process->clock;
    const struct clock *receiver = &pair->receive.process->clock;
    return pair->send.start && pair->receive.start &&
           (sender->error < 0 || receiver->error < 0 ||
            clock_time(sender, pair->send.start) - clock_time(receiver, pair->receive.end) <=
                sender->error + receiver->error);
}

/* How many halves, from that one on, are on the channel of `like`. */
static guint count_like(const struct batch *batch, guint from, const struct half *like)
{
    guint to = from;
    while (to < batch->count && by_channel(&batch->halves[to], like) == 0)
        to++;
    return to - from;
}

static void match(struct pairing *pairing, const struct batch *sends, const struct batch *receives)
{
    for (guint sent = 0, received = 0; sent < sends->count && received < receives->count;) {
        const struct half *send = &sends->halves[sent];
        const struct half *receive = &receives->halves[received];
        const struct half *first = by_channel(send, receive) < 0 ? send : receive;
        guint send_count = count_like(sends, sent, first);
        guint receive_count = count_like(receives, received, first);
        bool is_sure = send_count == receive_count ||
                       (process_is_whole(sends->process) && process_is_whole(receives->process));
        for (guint i = 0; is_sure && i < MIN(send_count, receive_count); i++) {
            struct message_pair pair = {end_of(sends, send + i), end_of(receives, receive + i),
                                        receive[i].bytes, receive[i].tag};
            if (is_possible(&pair)) {
                pairing->unpaired -= 2;
                pairing->take(pairing->state, &pair);
            }
        }
        sent += send_count;
        received += receive_count;
    }
}

static void add_batch(struct pairing *pairing, const struct process *process,
                      const struct half *first, guint count)
{
    struct batch *batch = g_malloc(sizeof *batch + count * sizeof *first);
    batch->process = process;
    batch->count = count;
    memcpy(batch->halves, first, count * sizeof *first);
    int64_t sender = first->is_send ? process->rank : first->peer;
    int64_t receiver = first->is_send ? first->peer : process->rank;
    gpointer key = AS_POINTER(sender << 31 | receiver);
    const struct batch *other = g_hash_table_lookup(pairing->waiting, key);
    if (!other) {
        g_hash_table_insert(pairing->waiting, key, batch);
        return;
    }
    match(pairing, first->is_send ? batch : other, first->is_send ? other : batch);
    g_hash_table_remove(pairing->waiting, key);
    g_free(batch);
}

void pairing_add(struct pairing *pairing, struct db *db, const struct process *process)
{
    if (process->rank < 0)
        return;
    g_autoptr(GArray) halves = ARRAY_OF(struct half);
    db_scan(db,
            "SELECT scan(m.id, is_send, coalesce(comm, -1), coalesce(peer, -1), tag, bytes, c.id, "
            "c.start_ns, c.duration_ns, c.thread, p.start_ns) FROM main.mpi_message m "
            "LEFT JOIN main.mpi_call p ON p.id = posted_by LEFT JOIN main.mpi_call c "
            "ON c.id = CASE WHEN is_send THEN posted_by ELSE completed_by END "
            "WHERE " OF_PROCESS("m.id"),
            process->base, add_half, halves);
    pairing->unpaired += halves->len;
    guint kept = 0;
    EACH (const struct half, half, halves)
        if (pairing->is_one_job && half->peer >= 0 && half->comm != COMM_NONE && half->posted)
            g_array_index(halves, struct half, kept++) = *half;
    g_array_set_size(halves, kept);
    g_array_sort(halves, by_turn);
    const struct half *all = (const struct half *)(void *)halves->data;
    for (guint first = 0, end = 0; first < kept; first = end) {
        while (end < kept && by_batch(all + first, all + end) == 0)
            end++;
        add_batch(pairing, process, all + first, end - first);
    }
}

int64_t pairing_finish(struct pairing *pairing)
{
    int64_t unpaired = pairing->unpaired;
    g_hash_table_destroy(pairing->waiting);
    g_free(pairing);
    return unpaired;
}
