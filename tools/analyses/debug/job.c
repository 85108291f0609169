#include "tools/analyses/debug/job.h"

#include "tools/trace/clocks.h"

#define RANKS_MAX (1 << 20)
#define SILENT_NS INT64_C(10000000000) /* ten heartbeats, or a wall clock that is far off */

static struct standing *standing_new(const struct process *process)
{
    struct standing *standing = g_new(struct standing, 1);
    *standing = (struct standing){.process = process,
                                  .ending = {.time = process->end,
                                             .slack = HEARTBEAT_NS,
                                             .status = -1,
                                             .sender = -1,
                                             .site = site_of(NULL, 0)},
                                  .threads = ARRAY_OF(struct thread),
                                  .operations = ARRAY_OF(struct operation),
                                  .launches = ARRAY_OF(struct launch)};
    return standing;
}

static void add_ranks(struct job *job, int count)
{
    g_ptr_array_set_size(job->ranks, count);
    EACH_POINTER (struct standing, standing, job->standings)
        if (standing->process->rank >= 0 && standing->process->rank < count)
            job->ranks->pdata[standing->process->rank] = standing;
    for (int rank = 0; rank < count; rank++) {
        if (job->ranks->pdata[rank])
            continue;
        struct process *missing = g_new0(struct process, 1);
        missing->rank = rank;
        g_ptr_array_add(job->standings, job->ranks->pdata[rank] = standing_new(missing));
    }
}

struct job job_new(const struct run *run)
{
    struct job job = {run, g_ptr_array_new(), g_ptr_array_new(), 1000 * g_get_real_time()};
    const struct process *leader = run_leader(run);
    EACH (const struct process, process, run->processes)
        g_ptr_array_add(job.standings, standing_new(process));
    if (!run_has_rank_twice(run) && !(leader->lacks & LACKS_ENDING) && leader->world_size > 0 &&
        leader->world_size <= RANKS_MAX)
        add_ranks(&job, leader->world_size);
    return job;
}

void job_clear(struct job *job)
{
    for (guint i = 0; i < job->standings->len; i++) {
        struct standing *standing = job->standings->pdata[i];
        EACH (struct operation, operation, standing->operations)
            g_clear_pointer(&operation->members, g_array_unref);
        threads_clear(standing->threads);
        g_array_unref(standing->operations);
        g_array_unref(standing->launches);
        if (i >= job->run->processes->len)
            g_free((gpointer)standing->process);
        g_free(standing);
    }
    g_ptr_array_unref(job->standings);
    g_ptr_array_unref(job->ranks);
}

struct standing *job_rank(const struct job *job, int rank)
{
    return rank >= 0 && (guint)rank < job->ranks->len ? job->ranks->pdata[rank] : NULL;
}

bool job_has_finished(const struct job *job)
{
    EACH_POINTER (const struct standing, standing, job->standings)
        if (standing->fate != FATE_FINISHED && standing->fate != FATE_MISSING)
            return false;
    return true;
}

int64_t job_date(const struct job *job, const struct standing *standing, int64_t time)
{
    const struct process *process = standing->process;
    if (process->pass == PASS_MEMORY)
        return time + process->realtime_offset;
    return clock_time(&process->clock, time) + run_leader(job->run)->realtime_offset;
}

static int64_t or_else(sqlite3_stmt *row, int column, int64_t fallback)
{
    return db_is_null(row, column) ? fallback : db_int(row, column);
}

#define IS_MPI_FRAME STRING("module") " GLOB '*/libmpi*'"

static bool is_stack_of_mpi(struct reading *reading, int64_t stack)
{
    return reading_number(reading,
                          "SELECT NOT max(is_user) AND max(" IS_MPI_FRAME ") FROM frame "
                          "WHERE stack = ?2 AND " OF_PROCESS("id"),
                          stack);
}

static void read_ending(struct standing *standing, struct reading *reading)
{
    sqlite3_stmt *row = DB_QUERY(reading->db,
                                 "SELECT time_ns, slack_ns, signal, status, sender, address, "
                                 "thread, stack FROM ending WHERE " OF_PROCESS("id"),
                                 INT(standing->process->base));
    while (db_next(reading->db, row)) {
        bool is_plain = standing->process->exited && !db_int(row, 3) &&
                        (standing->finalizes || !standing->has_mpi);
        standing->ending = (struct ending){
            db_int(row, 0),
            db_int(row, 1),
            db_text(row, 2),
            (int)or_else(row, 3, -1),
            or_else(row, 4, -1),
            !db_is_null(row, 5),
            (uint64_t)db_int(row, 5),
            (uint32_t)db_int(row, 6),
            db_int(row, 3) && db_int(row, 6) != standing->process->pid &&
                is_stack_of_mpi(reading, db_int(row, 7)),
            reading_site(reading, is_plain && db_is_null(row, 2) ? 0 : db_int(row, 7))};
    }
}

static GArray *members_of(struct reading *reading, GHashTable *known, int64_t comm)
{
    GArray *members = g_hash_table_lookup(known, AS_POINTER(comm));
    if (members || comm == COMM_WORLD)
        return members ? g_array_ref(members) : NULL;
    g_hash_table_insert(known, AS_POINTER(comm), members = ARRAY_OF(int));
    sqlite3_stmt *row = DB_QUERY(
        reading->db,
        "SELECT coalesce(world_rank, -2) FROM mpi_member WHERE comm = ?2 AND " OF_PROCESS("id"),
        INT(reading->process->base), INT(comm));
    while (db_next(reading->db, row))
        g_array_append_val(members, (int){(int)db_int(row, 0)});
    return members;
}

static void read_operations(struct standing *standing, struct reading *reading)
{
    g_autoptr(GHashTable) comms = g_hash_table_new(NULL, NULL);
    sqlite3_stmt *row =
        DB_QUERY(reading->db,
                 "SELECT x.kind, c.name, c.stack, x.posted_by, x.awaited_by, x.comm, x.ordinal, "
                 "x.peer, x.tag, x.is_freed, x.is_unsure "
                 "FROM mpi_operation x JOIN mpi_call c ON c.id = x.posted_by "
                 "WHERE " OF_PROCESS("x.id") " ORDER BY c.start_ns, x.id",
                 INT(standing->process->base));
    while (db_next(reading->db, row)) {
        struct operation operation = {.kind = (enum post_kind)db_int(row, 0),
                                      .name = reading_text(reading, db_int(row, 1)),
                                      .site = reading_site(reading, db_int(row, 2)),
                                      .posted_by = db_int(row, 3),
                                      .awaited_by = db_int(row, 4),
                                      .comm = or_else(row, 5, UNKNOWN),
                                      .ordinal = db_int(row, 6),
                                      .peer = (int)or_else(row, 7, UNKNOWN),
                                      .tag = (int)db_int(row, 8),
                                      .is_freed = db_int(row, 9),
                                      .is_unsure = db_int(row, 10)};
        operation.members = members_of(reading, comms, operation.comm);
        g_array_append_val(standing->operations, operation);
    }
}

#define NAMES(condition) "SELECT id FROM string WHERE text " condition " AND " OF_PROCESS("id")
#define CALLS_NAMED(condition) \
    " FROM mpi_call WHERE name IN (" NAMES(condition) ") AND " OF_PROCESS("id")

/* A process may communicate while the world or any of its sessions is open. It may open another
 * session for as long as it lives. */
static void read_finalizing(struct standing *standing, struct reading *reading)
{
    standing->finalizes =
        reading_number(reading, NAMES("= 'MPI_Finalize'"), 0) &&
        reading_number(reading,
                       "SELECT 1" CALLS_NAMED("= 'MPI_Finalize'") " ORDER BY id DESC LIMIT 1", 0);
    if (!reading_number(reading, NAMES("GLOB 'MPI_Session_*'"), 0))
        return;
    bool are_closed =
        reading_number(
            reading, "SELECT count(*)" CALLS_NAMED("= 'MPI_Session_init'") " AND result = 0", 0) <=
        reading_number(reading, "SELECT count(*)" CALLS_NAMED("= 'MPI_Session_finalize'"), 0);
    standing->has_only_sessions =
        !standing->finalizes && !reading_number(reading, NAMES("GLOB 'MPI_Init*'"), 0);
    if (standing->has_only_sessions)
        standing->finalizes = are_closed && standing->process->exited;
    else
        standing->finalizes &= are_closed || standing->process->exited;
}

static void read_progress(struct standing *standing, struct reading *reading)
{
    const struct process *process = standing->process;
    standing->has_mpi =
        process->rank >= 0 &&
        reading_number(reading, "SELECT EXISTS (SELECT 1 FROM mpi_call WHERE " OF_PROCESS("id") ")",
                       0);
    if (standing->has_mpi)
        read_finalizing(standing, reading);
    standing->is_unwatched =
        process->pass == PASS_MEMORY || process->lacks & LACKS_ENDING ||
        (process->is_partial &&
         !reading_number(reading,
                         "SELECT max(end_ns) >= ?2 FROM recorded_window WHERE " OF_PROCESS("id"),
                         process->end));
    standing->is_exact = standing->has_mpi && process_is_whole(process) && !standing->is_unwatched;
}

static enum fate fate_of(const struct job *job, const struct standing *standing)
{
    const struct process *process = standing->process;
    const struct ending *ending = &standing->ending;
    EACH (const struct thread, thread, standing->threads)
        if (thread_aborts(thread))
            return FATE_ABORTED;
    if (ending->signal)
        return FATE_SIGNALLED;
    if (process->exited || ending->status >= 0)
        return ending->status > 0 || (standing->has_mpi && !standing->finalizes &&
                                      !standing->is_unwatched && !process->dropped)
                   ? FATE_QUIT
                   : FATE_FINISHED;
    if (!process->may_be_live)
        return FATE_VANISHED;
    return standing_age(job, standing) > SILENT_NS ? FATE_SILENT : FATE_RUNNING;
}

/* Only a wait for it shows whether a graph has ended. */
static void read_launches(struct standing *standing, struct reading *reading)
{
    g_array_unref(standing->launches);
    standing->launches = launches_unfinished(reading, INT64_MAX);
    bool waits = false;
    EACH (const struct thread, thread, standing->threads)
        waits |= thread_waits_in_cuda(thread);
    for (guint i = standing->launches->len; !waits && i-- > 0;)
        if (!g_array_index(standing->launches, struct launch, i).kernel)
            g_array_remove_index(standing->launches, i);
    if (!standing->launches->len)
        return;
    sqlite3_stmt *row = DB_QUERY(
        reading->db,
        "SELECT max(duration_ns) FROM kernel WHERE shape IN (SELECT id FROM shape "
        "WHERE " STRING("short_name") " = ?2 AND " OF_PROCESS("id") ") AND " OF_PROCESS("id"),
        INT(standing->process->base),
        TEXT(g_array_index(standing->launches, struct launch, 0).kernel));
    standing->usual_ns = db_number(reading->db, row);
}

struct standing *job_read(struct job *job, guint index, struct reading *reading)
{
    struct standing *standing = job->standings->pdata[index];
    read_progress(standing, reading);
    read_ending(standing, reading);
    read_operations(standing, reading);
    if (fate_of(job, standing) != FATE_FINISHED && !standing->is_unwatched) {
        threads_read(standing, reading);
        read_launches(standing, reading);
    }
    standing->fate = fate_of(job, standing);
    return standing;
}
