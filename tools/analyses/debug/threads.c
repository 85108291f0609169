/* Works out what each thread of a process is doing, from its last calls and samples. */
#include "tools/analyses/debug/cuda_errors.h"
#include "tools/analyses/debug/job.h"

#define POLL_PAUSE_NS 1200000000 /* after a longer one, a thread no longer counts as polling */
#define COMPUTING_SHARE 0.05     /* of the time between polls, in samples */

struct last_call {
    int64_t id, name, stack, start, end;
    bool is_open;
    int64_t polls, polls_since; /* in a row, up to this call */
};

struct track { /* keyed by thread */
    struct group_key key;
    struct last_call mpi, cuda;
    bool communicates, probes;
    int64_t seen_stack, seen_at;
};

struct survey {
    struct reading *reading;
    struct groups tracks;
};

static struct track *track_of(struct survey *survey, int64_t thread)
{
    return groups_get(&survey->tracks, (struct group_key){.kind = thread});
}

enum {
    ID,
    THREAD,
    NAME,
    STACK,
    START,
    DURATION,
    IS_OPEN,
    POLLS
};

/* A thread's rows come in order, but folds of polls overlap. */
static void follow(struct last_call *last, const int64_t *cells)
{
    struct last_call call = {
        cells[ID],      cells[NAME],  cells[STACK], cells[START], cells[START] + cells[DURATION],
        cells[IS_OPEN], cells[POLLS], cells[START]};
    if (call.polls && last->polls && call.start - last->end < POLL_PAUSE_NS) {
        call.polls += last->polls;
        call.polls_since = MIN(call.start, last->polls_since);
        call.end = MAX(call.end, last->end);
    }
    if (call.end >= last->end)
        *last = call;
}

static void take_mpi_call(void *state, const int64_t *cells)
{
    struct survey *survey = state;
    struct track *track = track_of(survey, cells[THREAD]);
    if (cells[POLLS] || !track->communicates) {
        const char *name = reading_text(survey->reading, cells[NAME]);
        track->probes = (track->probes && track->mpi.polls) || strstr(name, "probe");
        track->communicates |= !g_str_has_prefix(name, "MPI_Init") &&
                               !g_str_has_prefix(name, "MPI_Comm_") &&
                               !g_str_has_prefix(name, "MPI_Session_");
    }
    /* A call that has returned inside an open one was made by a callback. Where records are lost,
     * the open one may only lack its end. */
    if (!track->mpi.is_open || cells[IS_OPEN] || !process_is_whole(survey->reading->process))
        follow(&track->mpi, cells);
}

static void take_cuda_call(void *state, const int64_t *cells)
{
    follow(&track_of(state, cells[THREAD])->cuda, cells);
}

static void take_sighting(void *state, const int64_t *cells)
{
    struct track *track = track_of(state, cells[0]);
    track->seen_at = cells[1];
    track->seen_stack = cells[2];
}

/* Polls are waiting only if the thread does nothing else between them. */
static bool only_polls(struct reading *reading, uint32_t thread, const struct last_call *call)
{
    if (!call->polls || reading->process->end - call->end > POLL_PAUSE_NS)
        return false;
    bool is_sampled = false;
    int64_t computed = 0;
    sqlite3_stmt *row = DB_QUERY(reading->db,
                                 "SELECT count(*), sum(cpu_ns * (time_ns > ?3)) FROM host_sample "
                                 "WHERE thread = ?2 AND " OF_PROCESS("id"),
                                 INT(reading->process->base), INT(thread), INT(call->polls_since));
    while (db_next(reading->db, row)) {
        is_sampled = db_int(row, 0) > 0;
        computed = db_int(row, 1);
    }
    int64_t elapsed = call->end - call->polls_since;
    computed = is_sampled ? computed : elapsed;
    return computed / call->polls < HOST_WORK_MIN_NS ||
           (double)computed < COMPUTING_SHARE * (double)elapsed;
}

static struct thread thread_of(struct reading *reading, const struct track *track,
                               const struct ending *ending)
{
    struct thread thread = {.id = (uint32_t)track->key.kind,
                            .communicates = track->communicates,
                            .probes = track->probes,
                            .ranges = g_ptr_array_new(),
                            .constructs = ARRAY_OF(struct construct)};
    const struct last_call *call = track->cuda.end > track->mpi.end ? &track->cuda : &track->mpi;
    thread.since = call->id ? call->end : reading->process->start;
    if (track->cuda.is_open || track->mpi.is_open) {
        bool is_brief =
            track->mpi.is_open && reading->process->end - track->cuda.start < BLOCKED_NS;
        thread.doing = track->cuda.is_open && !is_brief ? DOING_CUDA : DOING_MPI;
        call = thread.doing == DOING_CUDA ? &track->cuda : &track->mpi;
        thread.since = call->start;
    } else if (only_polls(reading, thread.id, &track->cuda)) {
        thread.doing = DOING_CUDA_POLLS;
        call = &track->cuda;
        thread.since = call->polls_since;
    } else if (track->cuda.end < reading->process->end - BLOCKED_NS &&
               only_polls(reading, thread.id, &track->mpi)) {
        thread.doing = DOING_MPI_POLLS;
        call = &track->mpi;
        thread.since = MAX(call->polls_since, track->cuda.end);
    } else if (ending->thread == thread.id && ending->site->place.function) {
        thread.seen = ending->site;
        thread.seen_at = ending->time;
    } else if (track->seen_at > thread.since &&
               reading_site(reading, track->seen_stack)->place.function) {
        thread.seen = reading_site(reading, track->seen_stack);
        thread.seen_at = track->seen_at;
    }
    thread.call = call->id ? reading_text(reading, call->name) : NULL;
    thread.call_id = call->id;
    thread.call_site = reading_site(reading, call->stack);
    return thread;
}

static struct thread *find_thread(const GArray *threads, int64_t id)
{
    EACH (struct thread, thread, threads)
        if (thread->id == id)
            return thread;
    return NULL;
}

/* A range between a start and an end belongs to no thread, so it goes to the first. */
static void read_open_events(const GArray *threads, struct reading *reading)
{
    struct thread *first = &g_array_index(threads, struct thread, 0);
    sqlite3_stmt *row =
        DB_QUERY(reading->db,
                 "SELECT thread, name, depth FROM nvtx_event WHERE duration_ns IS NULL AND NOT "
                 "is_mark AND " OF_PROCESS("id") " ORDER BY start_ns, id",
                 INT(reading->process->base));
    while (db_next(reading->db, row)) {
        struct thread *thread = db_is_null(row, 2) ? first : find_thread(threads, db_int(row, 0));
        if (thread)
            g_ptr_array_add(thread->ranges, (gpointer)reading_text(reading, db_int(row, 1)));
    }
    row = DB_QUERY(
        reading->db,
        "SELECT thread, kind, stack, " STRING("file") ", line FROM acc_event WHERE duration_ns IS "
                                                      "NULL AND " OF_PROCESS("id") " ORDER BY id",
        INT(reading->process->base));
    while (db_next(reading->db, row)) {
        struct thread *thread = find_thread(threads, db_int(row, 0));
        struct construct construct = {reading_text(reading, db_int(row, 1)),
                                      reading_site(reading, db_int(row, 2))};
        if (!db_is_null(row, 3))
            construct.site =
                site_moved(construct.site,
                           (struct place){.file = db_text(row, 3), .line = (int)db_int(row, 4)},
                           process_start_date(reading->process));
        if (thread)
            g_array_append_val(thread->constructs, construct);
    }
}

/* Else the end came from outside, and it does not matter which thread met it. */
static bool ended_itself(const struct standing *standing)
{
    const struct ending *ending = &standing->ending;
    return ending->thread && !ending->is_by_mpi &&
           (!ending->signal || ending->has_address || ending->sender == standing->process->pid ||
            strcmp(ending->signal, "SIGSEGV") == 0);
}

static int weight_of(const struct thread *thread, const struct standing *standing)
{
    bool has_ended_it = standing->ending.thread == thread->id && ended_itself(standing);
    return 16 * thread_aborts(thread) + 8 * has_ended_it + 4 * (thread->doing != DOING_OWN_CODE) +
           2 * (thread->seen != NULL) + (thread->id == standing->process->pid);
}

static int by_weight(gconstpointer a, gconstpointer b, gpointer standing)
{
    int order = COMPARE(weight_of(b, standing), weight_of(a, standing));
    return order ? order
                 : COMPARE(((const struct thread *)b)->since, ((const struct thread *)a)->since);
}

#define CALLS_OF(table, polls)                                                                \
    "SELECT scan(id, thread, name, stack, start_ns, duration_ns, duration_ns IS NULL, " polls \
    ") FROM " table " WHERE " OF_PROCESS("id")

void threads_read(struct standing *standing, struct reading *reading)
{
    const struct process *process = standing->process;
    struct survey survey = {reading, groups_new(sizeof(struct track))};
    track_of(&survey, ended_itself(standing) ? standing->ending.thread : process->pid);
    db_scan(reading->db, CALLS_OF("mpi_call", "calls * (inside_ns IS NOT NULL)"), process->base,
            take_mpi_call, &survey);
    db_scan(reading->db, CALLS_OF("cuda_call", "result = " G_STRINGIFY(ERROR_NOT_READY)),
            process->base, take_cuda_call, &survey);
    db_scan(reading->db,
            "SELECT scan(thread, time_ns, stack) FROM sighting WHERE " OF_PROCESS("id"),
            process->base, take_sighting, &survey);
    if (!groups_find(&survey.tracks, (struct group_key){.kind = standing->ending.thread}))
        standing->ending.site = site_of(NULL, 0);
    EACH_POINTER (const struct track, track, survey.tracks.all) {
        struct thread thread = thread_of(reading, track, &standing->ending);
        g_array_append_val(standing->threads, thread);
    }
    g_array_sort_with_data(standing->threads, by_weight, standing);
    read_open_events(standing->threads, reading);
    groups_clear(&survey.tracks);
}

void threads_clear(GArray *threads)
{
    EACH (struct thread, thread, threads) {
        g_ptr_array_unref(thread->ranges);
        g_array_unref(thread->constructs);
    }
    g_array_unref(threads);
}
