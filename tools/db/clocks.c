#include "tools/db/clocks.h"

#include "tools/arrays.h"
#include "tools/db/clock_fit.h"
#include "tools/db/schema.h"

#define SAME_CLOCK_NS                                                          \
    1000000 /* a time namespace shifts more, and reading two clocks takes less \
             */

struct member {
    const struct process *process;
    int clock;
    int64_t shift; /* from its time to the wall clock's time since the run's start */
};

struct end { /* of a message */
    int64_t comm, tag, is_send;
    double time;
};

struct first_arrival { /* at a collective */
    int clock;
    double entry, exit;
};

struct aligner {
    GArray *members;
    GHashTable *ranks;       /* the members that have all their messages, by rank */
    GHashTable *waiting;     /* arrays of ends, by a pair of ranks, until the second one is read */
    GHashTable *collectives; /* struct first_arrival, by communicator and ordinal */
    struct clock_fit *fit;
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

static void read_messages(struct aligner *aligner, struct db *db, const struct member *member)
{
    const int rank = member->process->rank;
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT peer, comm, tag, is_send, time_ns FROM mpi_message "
                                 "WHERE peer NOTNULL AND comm NOTNULL AND " OF_PROCESS("id"),
                                 INT(member->process->base));
    while (db_next(db, row)) {
        const struct member *peer = g_hash_table_lookup(aligner->ranks, AS_POINTER(db_int(row, 0)));
        if (!peer || peer->clock == member->clock)
            continue;
        GArray *ends = g_hash_table_lookup(aligner->waiting, pair_key(rank, peer->process->rank));
        if (!ends) {
            ends = ARRAY_OF(struct end);
            g_hash_table_insert(aligner->waiting, pair_key(rank, peer->process->rank), ends);
            g_ptr_array_add(peers, (gpointer)peer);
        }
        g_array_append_val(ends, ((struct end){db_int(row, 1), db_int(row, 2), db_int(row, 3),
                                               (double)(db_int(row, 4) + member->shift)}));
    }
    EACH_POINTER (const struct member, peer, peers) {
        GArray *own = g_hash_table_lookup(aligner->waiting, pair_key(rank, peer->process->rank));
        GArray *theirs = g_hash_table_lookup(aligner->waiting, pair_key(peer->process->rank, rank));
        g_array_sort(own, by_channel_and_time);
        if (theirs) {
            match(aligner, member->clock, own, peer->clock, theirs);
            match(aligner, peer->clock, theirs, member->clock, own);
            g_hash_table_remove(aligner->waiting, pair_key(rank, peer->process->rank));
            g_hash_table_remove(aligner->waiting, pair_key(peer->process->rank, rank));
        }
    }
}

/* No rank leaves one of these before all have entered it. On an intercommunicator, whose members
 * are listed without the rank itself, that does not hold. */
static void read_collectives(struct aligner *aligner, struct db *db, const struct member *member)
{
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
        gpointer key = AS_POINTER(XXH3_64bits(identity, sizeof identity));
        struct first_arrival own = {member->clock, (double)(db_int(row, 2) + member->shift),
                                    (double)(db_int(row, 3) + member->shift)};
        struct first_arrival *first = g_hash_table_lookup(aligner->collectives, key);
        if (first) {
            clock_fit_add(aligner->fit, first->clock, first->entry, own.clock, own.exit);
            clock_fit_add(aligner->fit, own.clock, own.entry, first->clock, first->exit);
        } else {
            first = g_new(struct first_arrival, 1);
            *first = own;
            g_hash_table_insert(aligner->collectives, key, first);
        }
    }
}

static bool read_members(struct aligner *aligner, const struct run *run, GError **error)
{
    if (run_has_rank_twice(run))
        return true;
    /* Messages are matched by counting, so only between ranks that lack none from the start on. */
    EACH (struct member, member, aligner->members)
        if (member->process->rank >= 0 && !member->process->is_partial && !member->process->dropped)
            g_hash_table_insert(aligner->ranks, AS_POINTER(member->process->rank), member);
    EACH (const struct member, member, aligner->members) {
        struct db *db = db_open(member->process->file);
        if (g_hash_table_contains(aligner->ranks, AS_POINTER(member->process->rank)))
            read_messages(aligner, db, member);
        read_collectives(aligner, db, member);
        if (!db_close(db, error))
            return false;
    }
    return true;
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
    int64_t to_date = run_leader(run)->realtime_offset;
    EACH (const struct process, process, run->processes) {
        run->start = MIN(run->start, clock_time(&process->clock, process->start) + to_date);
        run->end = MAX(run->end, clock_time(&process->clock, process->end) + to_date);
    }
}

bool clocks_align(struct run *run, GError **error)
{
    if (run_leader(run)->is_aligned) /* by the merge that made its file */
        return true;
    struct aligner aligner = {
        .members = ARRAY_OF(struct member),
        .ranks = g_hash_table_new(NULL, NULL),
        .waiting = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .collectives = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    int clocks = find_clocks(&aligner, run);
    aligner.fit = clock_fit_new(clocks);
    bool ok = clocks == 1 || read_members(&aligner, run, error);
    g_autofree struct clock_line *lines = g_new(struct clock_line, clocks);
    run->early_ns = llround(clock_fit_solve(aligner.fit, lines));
    set_clocks(&aligner, lines);
    if (clocks > 1)
        set_span(run);
    g_array_unref(aligner.members);
    g_hash_table_destroy(aligner.ranks);
    g_hash_table_destroy(aligner.waiting);
    g_hash_table_destroy(aligner.collectives);
    return ok;
}
