#include "tools/trace/clocks.h"

#include "tools/base/arrays.h"
#include "tools/base/progress.h"
#include "tools/base/task.h"
#include "tools/trace/channels.h"
#include "tools/trace/clock_fit.h"
#include "tools/trace/lookup.h"
#include "tools/trace/runs.h"

/* Two offsets to the wall clock that differ by less than this belong to one clock. Reading two
 * clocks takes less time, and a time namespace shifts a clock by more. */
#define SAME_CLOCK_NS 1000000

#define NCCL_KERNEL_NS_MAX 500000000 /* a longer kernel may have been aborted */
#define EXIT_PAIRS 15
#define EXIT_PAIRS_MIN 3

struct member {
    const struct process *process;
    int clock;
    int64_t shift; /* from its time to the wall clock's time since the run's start */
};

struct end {
    uint32_t tag;
    int clock;
    double time; /* of a send's start, of a receive's end, or of the entry into a collective */
    double exit; /* from a collective */
    bool is_kernel;
};

struct exit_pair { /* when the kernels of one collective of NCCL have ended, on two clocks */
    double first, other;
    double margin; /* by which the two true times may differ */
};

struct exit_pairs { /* keyed by the two clocks */
    struct group_key key;
    struct exit_pair all[EXIT_PAIRS];
    size_t count;
};

struct aligner {
    const struct run *run;
    GArray *members;
    GHashTable *clocks; /* of the ranks that have all their messages: the number plus 1, by rank */
    struct channels *channels;
    struct clock_fit *fit;
    struct groups exit_pairs;
    GError *error;
};

struct reading { /* of one member */
    struct process_ends ends;
    GError *error;
};

/* Returns how many clocks there are. */
static int find_clocks(struct aligner *aligner)
{
    g_autoptr(GArray) firsts = ARRAY_OF(struct member);
    EACH (const struct process, process, aligner->run->processes) {
        struct member member = {process, (int)firsts->len,
                                process->realtime_offset - aligner->run->start};
        EACH (const struct member, first, firsts)
            if (first->process->boot_id == process->boot_id &&
                (*process->boot_id || first->process->host == process->host) &&
                ABS(first->process->realtime_offset - process->realtime_offset) < SAME_CLOCK_NS)
                member = (struct member){process, first->clock, first->shift};
        if (member.clock == (int)firsts->len)
            g_array_append_val(firsts, member);
        g_array_append_val(aligner->members, member);
        if (process->rank >= 0 && process_is_whole(process))
            g_hash_table_insert(aligner->clocks, AS_POINTER(process->rank),
                                AS_POINTER(member.clock + 1));
    }
    return (int)firsts->len;
}

/* Messages are matched by counting, so only those between ranks that lack none are of use. */
static bool joins_two_clocks(const struct aligner *aligner, struct channel_key key)
{
    gpointer sender = g_hash_table_lookup(aligner->clocks, AS_POINTER(key.sender));
    gpointer receiver = g_hash_table_lookup(aligner->clocks, AS_POINTER(key.receiver));
    return sender && receiver && sender != receiver;
}

/* True if no rank can leave the collective before all have entered it. */
static bool synchronizes(struct lookup *lookup, const struct api_call_row *call, int64_t bytes)
{
    const struct function *function = lookup_function(lookup, call->function);
    return call->result == 0 && call->duration_ns >= 0 && function_is(function, FN_ALIGNS_CLOCKS) &&
           (bytes > 0 || function_is(function, FN_BARRIER));
}

/* Receives are put in the order in which they ended, and not in which they were posted. Whichever
 * message it got, a channel's n-th receive cannot end before the n-th send has begun. */
static int by_time(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct end *)a)->time, ((const struct end *)b)->time);
}

/* A kernel of NCCL does not end before the kernels that send it data have started. */
static void read_nccl_ends(const struct member *member, struct db *db, struct lookup *lookup,
                           struct process_ends *ends)
{
    DB_EACH (db, nccl_op, op, member->process->base) {
        struct channel_key key;
        struct kernel_row kernel;
        struct api_call_row call;
        if (op.bytes <= 0 || !channel_key_of_nccl(&op, member->process, &key) ||
            !DB_GET(db, kernel, op.kernel, &kernel) || kernel.start_ns <= 0 ||
            kernel.duration_ns <= 0 || kernel.duration_ns > NCCL_KERNEL_NS_MAX)
            continue;
        if (op.kind == POST_COLLECTIVE &&
            !(DB_GET(db, api_call, op.post_call, &call) &&
              function_is(lookup_function(lookup, call.function), FN_ALL_NEED_ALL)))
            continue;
        const double start = (double)(MIN(kernel.start_ns, TIME_MAX) + member->shift);
        const double end = start + (double)kernel.duration_ns;
        process_ends_add(
            ends, key, op.kind,
            &(struct end){0, member->clock, op.kind == POST_RECV ? end : start, end, true});
    }
}

static void read_ends(const struct aligner *aligner, const struct member *member, struct db *db,
                      struct process_ends *ends)
{
    const struct process *process = member->process;
    g_autoptr(Lookup) lookup = lookup_new(db, process);
    /* An intercommunicator does not list the rank itself, and its collectives prove nothing. */
    g_autoptr(GHashTable) intracomms = g_hash_table_new(NULL, NULL);
    g_hash_table_add(intracomms, AS_POINTER(COMM_WORLD));
    DB_EACH (db, comm_member, row, process->base, .where = DB_COLUMN(comm_member, world_rank),
             .equals = process->rank)
        g_hash_table_add(intracomms, AS_POINTER(row.comm));
    DB_EACH (db, comm_op, op, process->base,
             .columns = CHANNEL_COLUMNS | DB_COLUMN(comm_op, time_ns) | DB_COLUMN(comm_op, bytes) |
                        DB_COLUMN(comm_op, post_call)) {
        struct channel_key key;
        struct api_call_row call = {.start_ns = op.time_ns};
        if (!channel_key_of(&op, process->rank, &key))
            continue;
        bool is_useful = op.kind != POST_COLLECTIVE
                             ? joins_two_clocks(aligner, key)
                             : g_hash_table_contains(intracomms, AS_POINTER(op.comm)) &&
                                   DB_GET(db, api_call, op.post_call, &call) &&
                                   synchronizes(lookup, &call, op.bytes);
        const double time = (double)(CLAMP(call.start_ns, -TIME_MAX, TIME_MAX) + member->shift);
        if (is_useful)
            process_ends_add(
                ends, key, op.kind,
                &(struct end){0, member->clock, time, time + (double)call.duration_ns, false});
    }
    read_nccl_ends(member, db, lookup, ends);
    process_ends_sort(ends, by_time);
}

static struct reading read_here(const struct aligner *aligner, guint index)
{
    const struct member *member = &g_array_index(aligner->members, struct member, index);
    struct reading reading = {process_ends_new(member->process, sizeof(struct end)), NULL};
    struct db *db = db_open(member->process->file);
    read_ends(aligner, member, db, &reading.ends);
    db_close(db, &reading.error);
    return reading;
}

static void *read_member(void *state, guint index)
{
    const struct aligner *aligner = state;
    struct reading *reading = g_new0(struct reading, 1);
    SCOPED(wire) reply = {0};
    if (!workers_count())
        run_read_ahead(aligner->run, index + 2 * task_threads());
    if (workers_ask(index, &reply)) {
        reading->ends = process_ends_new(run_leader(aligner->run) + index, sizeof(struct end));
        process_ends_wire(&reply, &reading->ends);
    } else {
        *reading = read_here(aligner, index);
    }
    return reading;
}

static void *wire_aligner(struct wire *wire, void *state)
{
    const struct run *run = wire_run(wire, state ? ((const struct aligner *)state)->run : NULL);
    if (state)
        return state;
    struct aligner aligner = {run, ARRAY_OF(struct member), .clocks = g_hash_table_new(NULL, NULL)};
    find_clocks(&aligner);
    return copy_of(&aligner, sizeof aligner);
}

static void free_aligner(void *state)
{
    g_autofree struct aligner *aligner = state;
    g_array_unref(aligner->members);
    g_hash_table_destroy(aligner->clocks);
    wire_free_run(aligner->run);
}

static bool send_ends(void *state, guint index, struct wire *reply)
{
    const struct aligner *aligner = state;
    if (!worker_sees(run_leader(aligner->run) + index))
        return false;
    struct reading reading = read_here(aligner, index);
    g_autoptr(GError) error = reading.error;
    process_ends_wire(reply, &reading.ends);
    process_ends_clear(&reading.ends);
    return !error;
}

const struct worker_task clocks_task = {wire_aligner, free_aligner, .work = send_ends};

static void fit_message(void *fit, const struct matched_message *message)
{
    const struct end *send = message->send;
    const struct end *receive = message->receive;
    clock_fit_add(fit, send->clock, send->time, receive->clock, receive->time);
}

static int by_difference(const void *a, const void *b)
{
    const struct exit_pair *left = a;
    const struct exit_pair *right = b;
    return COMPARE(left->other - left->first, right->other - right->first);
}

/* One kernel may end late, so only the median of several counts. */
static void fit_exit_pairs(struct clock_fit *fit, struct exit_pairs *pairs)
{
    const int first = (int)pairs->key.kind;
    const int other = (int)pairs->key.detail;
    qsort(pairs->all, pairs->count, sizeof *pairs->all, by_difference);
    const struct exit_pair *median = &pairs->all[pairs->count / 2];
    if (pairs->count >= EXIT_PAIRS_MIN) {
        clock_fit_add(fit, first, median->first - median->margin, other, median->other);
        clock_fit_add(fit, other, median->other - median->margin, first, median->first);
    }
    pairs->count = 0;
}

/* A rank that is always late would leave its clock open by its whole delay. But the kernels of a
 * collective end at about the same time: within twice the time of the one that has not waited. */
static void add_exit_pairs(struct aligner *aligner, const GArray *ends)
{
    const struct end *first = &g_array_index(ends, struct end, 0);
    double shortest = INFINITY;
    EACH (const struct end, end, ends)
        shortest = fmin(shortest, end->exit - end->time);
    EACH (const struct end, end, ends) {
        if (end->clock == first->clock)
            continue;
        struct exit_pairs *pairs =
            GROUP(struct exit_pairs, &aligner->exit_pairs, NULL, NULL, first->clock, end->clock);
        pairs->all[pairs->count++] = (struct exit_pair){first->exit, end->exit, 2 * shortest};
        if (pairs->count == EXIT_PAIRS)
            fit_exit_pairs(aligner->fit, pairs);
    }
}

/* Each rank is tied to the first one only, which keeps the links linear in the number of clocks. */
static void fit_collective(void *state, GArray *ends)
{
    struct aligner *aligner = state;
    struct clock_fit *fit = aligner->fit;
    const struct end *first = &g_array_index(ends, struct end, 0);
    if (first->is_kernel)
        add_exit_pairs(aligner, ends);
    EACH (const struct end, end, ends) {
        clock_fit_add(fit, first->clock, first->time, end->clock, end->exit);
        clock_fit_add(fit, end->clock, end->time, first->clock, first->exit);
    }
}

static bool add_member(void *state, void *made, guint stage G_GNUC_UNUSED)
{
    struct aligner *aligner = state;
    g_autofree struct reading *reading = made;
    channels_add(aligner->channels, &reading->ends);
    channels_match_messages(aligner->channels, fit_message, aligner->fit);
    if (!aligner->error)
        aligner->error = g_steal_pointer(&reading->error);
    g_clear_error(&reading->error);
    progress_add(1);
    return !aligner->error;
}

static bool read_members(struct aligner *aligner, GError **error)
{
    aligner->channels = channels_new(aligner->run);
    progress_start("aligning clocks", aligner->members->len);
    workers_begin(&clocks_task, aligner);
    pipeline_run(&(struct pipeline){aligner, aligner->members->len, 1, workers_threads(),
                                    read_member, .pass = add_member});
    channels_match_collectives(aligner->channels, fit_collective, aligner);
    EACH_POINTER (struct exit_pairs, pairs, aligner->exit_pairs.all)
        fit_exit_pairs(aligner->fit, pairs);
    groups_clear(&aligner->exit_pairs);
    channels_free(aligner->channels);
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

/* A run's processes may also come from several merges, or only some of them from a merge. */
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
    g_autoptr(GArray) members = ARRAY_OF(struct member);
    g_autoptr(GHashTable) by_rank = g_hash_table_new(NULL, NULL);
    struct aligner aligner = {run, members, .clocks = by_rank};
    int clocks = find_clocks(&aligner);
    aligner.fit = clock_fit_new(clocks);
    bool ok = clocks == 1 || read_members(&aligner, error);
    g_autofree struct clock_line *lines = g_new(struct clock_line, clocks);
    run->early_ns = llround(clock_fit_solve(aligner.fit, lines));
    set_clocks(&aligner, lines);
    if (clocks > 1)
        set_span(run);
    progress_stop();
    return ok;
}
