#include "tools/trace/clocks.h"

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/base/sequence.h"
#include "tools/base/task.h"
#include "tools/db/schema.h"
#include "tools/trace/clock_fit.h"
#include "tools/trace/runs.h"

/* A time namespace shifts more, and reading two clocks takes less. */
#define SAME_CLOCK_NS 1000000

struct member {
    const struct process *process;
    int clock;
    int64_t shift; /* from its time to the wall clock's time since the run's start */
};

struct end { /* of a message */
    int64_t comm;
    int tag;
    bool is_send;
    double time;
};

struct arrival {         /* at a collective */
    uint64_t collective; /* a hash of its communicator and ordinal */
    int clock;
    double entry, exit;
};

struct aligner {
    const struct run *run;
    GArray *members;
    GHashTable *ranks;       /* the members that have all their messages, by rank */
    struct sequence ends;    /* of the first of two ranks, until the second is read */
    GHashTable *waiting;     /* where those are, by pair of ranks; see place_of */
    GHashTable *collectives; /* the first arrival at each */
    struct clock_fit *fit;
    GError *error;
};

struct exchange { /* of one member with another, on another clock */
    const struct member *peer;
    GArray *ends;
};

struct reading { /* of one member */
    const struct aligner *aligner;
    const struct member *member;
    GArray *exchanges, *arrivals;
    GHashTable *numbers; /* of its exchanges, from 1, by the peer's rank */
    GError *error;
};

/* Returns how many clocks there are. */
static int find_clocks(struct aligner *aligner, const struct run *run)
{
    g_autoptr(GArray) firsts = ARRAY_OF(struct member);
    EACH (const struct process, process, run->processes) {
        struct member member = {process, (int)firsts->len, process->realtime_offset - run->start};
        EACH (const struct member, first, firsts)
            if (first->process->boot_id == process->boot_id &&
                (*process->boot_id || first->process->host == process->host) &&
                ABS(first->process->realtime_offset - process->realtime_offset) < SAME_CLOCK_NS)
                member = (struct member){process, first->clock, first->shift};
        if (member.clock == (int)firsts->len)
            g_array_append_val(firsts, member);
        g_array_append_val(aligner->members, member);
    }
    return (int)firsts->len;
}

static int by_channel(const struct end *a, const struct end *b)
{
    return a->comm != b->comm ? COMPARE(a->comm, b->comm) : COMPARE(a->tag, b->tag);
}

static int by_channel_and_time(gconstpointer a, gconstpointer b)
{
    const struct end *left = a;
    const struct end *right = b;
    int order = by_channel(left, right);
    return order ? order : COMPARE(left->time, right->time);
}

/* Whichever message it got, a channel's n-th receive cannot end before its n-th send has begun. */
static void match(struct aligner *aligner, int from, const GArray *senders, int to,
                  const GArray *receivers)
{
    guint next = 0;
    EACH (const struct end, send, senders) {
        const struct end *receives = &g_array_index(receivers, struct end, 0);
        while (send->is_send && next < receivers->len &&
               (receives[next].is_send || by_channel(&receives[next], send) < 0))
            next++;
        if (send->is_send && next < receivers->len && by_channel(&receives[next], send) == 0)
            clock_fit_add(aligner->fit, from, send->time, to, receives[next++].time);
    }
}

static gpointer pair_key(int64_t rank, int64_t peer)
{
    return AS_POINTER(rank << 32 | peer);
}

static void add_end(void *state, const int64_t *cells)
{
    struct reading *reading = state;
    guint number = (guint)AS_NUMBER(g_hash_table_lookup(reading->numbers, AS_POINTER(cells[0])));
    if (!number) {
        const struct member *peer =
            g_hash_table_lookup(reading->aligner->ranks, AS_POINTER(cells[0]));
        if (!peer || peer->clock == reading->member->clock)
            return;
        g_array_append_val(reading->exchanges, ((struct exchange){peer, ARRAY_OF(struct end)}));
        number = reading->exchanges->len;
        g_hash_table_insert(reading->numbers, AS_POINTER(cells[0]), AS_POINTER(number));
    }
    struct end end = {cells[1], (int)cells[2], cells[3],
                      (double)(cells[4] + reading->member->shift)};
    g_array_append_val(g_array_index(reading->exchanges, struct exchange, number - 1).ends, end);
}

static void read_messages(struct reading *reading, struct db *db)
{
    reading->numbers = g_hash_table_new(NULL, NULL);
    db_scan(db,
            "SELECT scan(peer, comm, tag, is_send, time_ns) FROM mpi_message "
            "WHERE peer NOTNULL AND comm NOTNULL AND " OF_PROCESS("id"),
            reading->member->process->base, add_end, reading);
    g_hash_table_destroy(reading->numbers);
    EACH (const struct exchange, exchange, reading->exchanges)
        array_order(exchange->ends, by_channel_and_time);
}

#define COUNT_BITS 28

static gpointer place_of(uint64_t first, uint64_t count)
{
    return AS_POINTER(first << COUNT_BITS | MIN(count, (1U << COUNT_BITS) - 1));
}

static void add_exchange(struct aligner *aligner, const struct member *member,
                         const struct exchange *exchange)
{
    const struct member *peer = exchange->peer;
    gpointer key = pair_key(peer->process->rank, member->process->rank);
    const uint64_t place = AS_NUMBER(g_hash_table_lookup(aligner->waiting, key));
    if (place) {
        g_autoptr(GArray) theirs = ARRAY_OF(struct end);
        sequence_load(&aligner->ends, place >> COUNT_BITS, place % (1U << COUNT_BITS), theirs);
        match(aligner, member->clock, exchange->ends, peer->clock, theirs);
        match(aligner, peer->clock, theirs, member->clock, exchange->ends);
        g_hash_table_remove(aligner->waiting, key);
        return;
    }
    g_hash_table_insert(aligner->waiting, pair_key(member->process->rank, peer->process->rank),
                        place_of(aligner->ends.len, exchange->ends->len));
    EACH (const struct end, end, exchange->ends)
        SEQUENCE_ADD(&aligner->ends, *end);
}

/* No rank leaves one of these before all have entered it. On an intercommunicator, whose members
 * are listed without the rank itself, that does not hold. */
static void read_collectives(struct reading *reading, struct db *db)
{
    const struct member *member = reading->member;
    static const char query[] =
        "SELECT x.comm, x.ordinal, c.start_ns, c.start_ns + c.duration_ns FROM mpi_collective x "
        "JOIN mpi_call c ON c.id = x.posted_by JOIN string s ON s.id = c.name "
        "WHERE x.ordinal NOTNULL AND c.result = 0 AND (s.text = 'MPI_Barrier' OR (x.bytes > 0 AND "
        "s.text IN ('MPI_Allreduce', 'MPI_Allgather', 'MPI_Alltoall'))) AND (x.comm = 0 OR x.comm "
        "IN (SELECT comm FROM mpi_member WHERE world_rank = ?2 AND " OF_PROCESS("id") ")) AND " //
        OF_PROCESS("x.id");
    sqlite3_stmt *row = DB_QUERY(db, query, INT(member->process->base), INT(member->process->rank));
    while (db_next(db, row)) {
        const int64_t identity[] = {db_int(row, 0), db_int(row, 1)};
        struct arrival arrival = {XXH3_64bits(identity, sizeof identity), member->clock,
                                  (double)(db_int(row, 2) + member->shift),
                                  (double)(db_int(row, 3) + member->shift)};
        g_array_append_val(reading->arrivals, arrival);
    }
}

static void add_arrival(struct aligner *aligner, const struct arrival *own)
{
    struct arrival *first = g_hash_table_lookup(aligner->collectives, AS_POINTER(own->collective));
    if (first) {
        clock_fit_add(aligner->fit, first->clock, first->entry, own->clock, own->exit);
        clock_fit_add(aligner->fit, own->clock, own->entry, first->clock, first->exit);
    } else {
        first = g_new(struct arrival, 1);
        *first = *own;
        g_hash_table_insert(aligner->collectives, AS_POINTER(own->collective), first);
    }
}

static void *read_member(void *state, guint index)
{
    const struct aligner *aligner = state;
    const struct member *member = &g_array_index(aligner->members, struct member, index);
    struct reading *reading = g_new(struct reading, 1);
    run_read_ahead(aligner->run, index + 2 * task_threads());
    struct db *db = db_open(member->process->file);
    *reading = (struct reading){aligner, member, ARRAY_OF(struct exchange),
                                .arrivals = ARRAY_OF(struct arrival)};
    if (g_hash_table_contains(aligner->ranks, AS_POINTER(member->process->rank)))
        read_messages(reading, db);
    read_collectives(reading, db);
    db_close(db, &reading->error);
    return reading;
}

static bool add_member(void *state, void *made, guint stage)
{
    struct aligner *aligner = state;
    struct reading *reading = made;
    (void)stage;
    EACH (const struct exchange, exchange, reading->exchanges) {
        add_exchange(aligner, reading->member, exchange);
        g_array_unref(exchange->ends);
    }
    EACH (const struct arrival, arrival, reading->arrivals)
        add_arrival(aligner, arrival);
    if (!aligner->error)
        aligner->error = g_steal_pointer(&reading->error);
    g_clear_error(&reading->error);
    g_array_unref(reading->exchanges);
    g_array_unref(reading->arrivals);
    g_free(reading);
    progress_add(1);
    return !aligner->error;
}

static bool read_members(struct aligner *aligner, GError **error)
{
    if (run_has_rank_twice(aligner->run))
        return true;
    /* Messages are matched by counting, so only between ranks that lack none from the start on. */
    EACH (struct member, member, aligner->members)
        if (member->process->rank >= 0 && process_is_whole(member->process))
            g_hash_table_insert(aligner->ranks, AS_POINTER(member->process->rank), member);
    progress_start("aligning clocks", aligner->members->len);
    pipeline_run(&(struct pipeline){aligner, aligner->members->len, 1, .make = read_member,
                                    .pass = add_member});
    if (aligner->error)
        g_propagate_error(error, aligner->error);
    return !aligner->error;
}

static void set_clocks(const struct aligner *aligner, const struct clock_line *lines)
{
    int64_t reference = g_array_index(aligner->members, struct member, 0).shift;
    EACH (const struct member, member, aligner->members) {
        const struct clock_line *line = &lines[member->clock];
        ((struct process *)member->process)->clock =
            (struct clock){.origin = -member->shift,
                           .offset = member->shift - reference + llround(line->offset),
                           .drift = line->drift,
                           .error = isfinite(line->error) ? llround(ceil(line->error)) : -1};
    }
}

static void set_span(struct run *run)
{
    run->start = INT64_MAX;
    run->end = INT64_MIN;
    const int64_t to_date = run->realtime_offset;
    EACH (const struct process, process, run->processes) {
        run->start = MIN(run->start, clock_time(&process->clock, process->start) + to_date);
        run->end = MAX(run->end, clock_time(&process->clock, process->end) + to_date);
    }
}

/* Its processes may also come from several merges, or only some of them from one. */
static bool is_merged_onto_one_clock(const struct run *run)
{
    EACH (const struct process, process, run->processes)
        if (!process->is_aligned || process->realtime_offset != run->realtime_offset)
            return false;
    return true;
}

bool clocks_align(struct run *run, GError **error)
{
    if (is_merged_onto_one_clock(run))
        return true;
    struct aligner aligner = {.run = run,
                              .members = ARRAY_OF(struct member),
                              .ranks = g_hash_table_new(NULL, NULL),
                              .waiting = g_hash_table_new(NULL, NULL),
                              .collectives = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    int clocks = find_clocks(&aligner, run);
    aligner.fit = clock_fit_new(clocks);
    bool ok = clocks == 1 || read_members(&aligner, error);
    g_autofree struct clock_line *lines = g_new(struct clock_line, clocks);
    run->early_ns = llround(clock_fit_solve(aligner.fit, lines));
    set_clocks(&aligner, lines);
    if (clocks > 1)
        set_span(run);
    progress_stop();
    sequence_clear(&aligner.ends);
    g_array_unref(aligner.members);
    g_hash_table_destroy(aligner.ranks);
    g_hash_table_destroy(aligner.waiting);
    g_hash_table_destroy(aligner.collectives);
    return ok;
}
