/* Imports MPI calls, and collects what they did to requests for requests.c. */
#include "tools/import/spool/requests.h"

struct entry {
    struct mpi_enter_record enter;
    int post_count;
    struct mpi_post posts[POSTS_MAX];
};

struct open_call {
    int64_t id; /* 0 between calls */
    uint32_t thread;
    struct entry entry;
    struct mpi_done_record received;
    GArray *steps;   /* on handles; they wait here for the call's end */
    GArray *awaited; /* handles */
};

struct mpi_thread {
    struct open_call calls[CALLBACK_DEPTH_MAX + 1]; /* the outermost first */
    unsigned depth; /* the index of the one that records are about */
    struct entry earlier[AGAIN_SLOTS];
    int64_t last_fold; /* the start of the thread's latest finished fold of polls */
};

struct draft {
    uint32_t thread;
    struct mpi_polls_record polls;
};

struct mpi_part {
    GHashTable *drafts;  /* the latest of each fold, by its start and thread */
    GHashTable *threads; /* struct mpi_thread */
    struct members *members;
    struct steps *steps;
    int64_t last_id;
};

static void start(struct importer *importer)
{
    importer->mpi = g_new(struct mpi_part, 1);
    *importer->mpi = (struct mpi_part){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                       g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                       members_new(importer->db), steps_new(importer->db), 0};
}

static struct mpi_thread *thread_of(struct importer *importer, const struct record *record)
{
    return thread_state(importer->mpi->threads, record, sizeof(struct mpi_thread));
}

static struct open_call *call_of(struct importer *importer, const struct record *record)
{
    struct mpi_thread *thread = thread_of(importer, record);
    struct open_call *call = &thread->calls[thread->depth];
    if (!call->steps) {
        call->steps = ARRAY_OF(struct request_step);
        call->awaited = ARRAY_OF(uint64_t);
    }
    return call;
}

/* `exit` is NULL if the call never returned. */
static void close_call(struct importer *importer, struct open_call *call,
                       const struct mpi_exit_record *exit)
{
    int64_t start_time = call->entry.enter.time;
    int64_t end = exit ? exit->time : start_time;
    int64_t duration = import_duration(importer, start_time, end);
    DB_RUN(importer->db, "INSERT INTO mpi_call VALUES (?,?,?, ?,?,?,?, 1, NULL)", INT(call->id),
           REF(string_of_key(importer, call->entry.enter.name)),
           REF(stack_of_key(importer, call->entry.enter.stack)), INT(call->thread), INT(start_time),
           INT_IF(exit, duration), INT_IF(exit, exit ? exit->result : 0));
    if (!exit && g_strcmp0(text_of_key(importer, call->entry.enter.name), "MPI_Abort") == 0)
        importer->aborted = true;
    /* Posts that no handle took over belong to a blocking call. One that failed moved nothing. */
    for (int i = 0; i < call->entry.post_count && !(exit && exit->result); i++) {
        struct request_step step = {.kind = exit ? STEP_BLOCKING : STEP_UNFINISHED,
                                    .post = call->entry.posts[i],
                                    .done = call->received};
        g_array_append_val(call->steps, step);
    }
    if (!exit)
        EACH (const uint64_t, handle, call->awaited)
            g_array_append_val(call->steps,
                               ((struct request_step){.kind = STEP_AWAITED, .handle = *handle}));
    EACH (struct request_step, step, call->steps) {
        step->call = call->id;
        step->start = start_time;
        step->end = end;
        steps_add(importer->mpi->steps, step);
    }
    call->id = 0;
}

static void open_call(struct importer *importer, const struct record *record, struct entry entry)
{
    struct open_call *call = call_of(importer, record);
    if (call->id)
        close_call(importer, call, NULL);
    const struct mpi_post *last = &entry.posts[MAX(entry.post_count, 1) - 1];
    call->id = ++importer->mpi->last_id;
    call->thread = record->thread;
    call->entry = entry;
    call->received =
        (struct mpi_done_record){.bytes = last->bytes, .source = last->peer, .tag = last->tag};
    g_array_set_size(call->steps, 0);
    g_array_set_size(call->awaited, 0);
}

static void on_enter(struct importer *importer, const struct record *record)
{
    struct entry entry = {.enter = *(const struct mpi_enter_record *)record->body,
                          .post_count =
                              (int)MIN(record->head.tail_size / sizeof *entry.posts, POSTS_MAX)};
    memcpy(entry.posts, record->tail, entry.post_count * sizeof *entry.posts);
    thread_of(importer, record)->earlier[entry.enter.digest % AGAIN_SLOTS] = entry;
    open_call(importer, record, entry);
}

static void on_again(struct importer *importer, const struct record *record)
{
    const struct mpi_again_record *again = record->body;
    struct entry entry = thread_of(importer, record)->earlier[again->digest % AGAIN_SLOTS];
    struct piece *oldest = &importer->outcome.oldest;
    entry.enter.time = again->time;
    if (entry.enter.digest == again->digest) {
        open_call(importer, record, entry);
    } else if (oldest->events_before) { /* it goes with the record that it repeats */
        oldest->events_before++;
        oldest->latest_before = MAX(oldest->latest_before, again->time);
    } else {
        importer->lost++;
    }
}

static void on_exit_call(struct importer *importer, const struct record *record)
{
    struct open_call *call = call_of(importer, record);
    struct mpi_exit_record exit = {0};
    memcpy(&exit, record->body, MIN(record->head.body_size, sizeof exit));
    if (call->id)
        close_call(importer, call, &exit);
}

/* Those calls never returned. */
static void close_from(struct importer *importer, struct mpi_thread *thread, unsigned depth)
{
    for (; depth < G_N_ELEMENTS(thread->calls); depth++)
        if (thread->calls[depth].id)
            close_call(importer, &thread->calls[depth], NULL);
}

static void on_callback(struct importer *importer, const struct record *record)
{
    struct mpi_thread *thread = thread_of(importer, record);
    thread->depth = (unsigned)MIN(((const struct mpi_callback_record *)record->body)->depth,
                                  CALLBACK_DEPTH_MAX);
    close_from(importer, thread, thread->depth + 1);
}

static void on_request(struct importer *importer, const struct record *record)
{
    static const enum step_kind kinds[] = {
        [REQUEST_ACTIVE] = STEP_ACTIVE,         [REQUEST_STARTED] = STEP_STARTED,
        [REQUEST_FREED] = STEP_FREED,           [REQUESTS_UNSEEN] = STEP_UNSEEN,
        [REQUEST_WITHOUT_STATUS] = STEP_ACTIVE, [REQUEST_READY] = STEP_READY};
    const struct mpi_request_record *request = record->body;
    struct open_call *call = call_of(importer, record);
    if (request->kind >= G_N_ELEMENTS(kinds))
        return;
    struct request_step step = {.kind = kinds[request->kind],
                                .handle = request->handle,
                                .variable = request->variable,
                                .lacks_status = request->kind == REQUEST_WITHOUT_STATUS};
    if (step.kind == STEP_ACTIVE) {
        /* With no post it moves no message. The handle must still be followed. */
        step.post =
            call->entry.post_count ? call->entry.posts[0] : (struct mpi_post){.kind = POST_NOTHING};
        if (call->entry.post_count > 1) {
            g_array_append_val(call->steps, step);
            step.post = call->entry.posts[1];
            step.is_second = true;
        }
        call->entry.post_count = 0;
    }
    g_array_append_val(call->steps, step);
}

static void on_done(struct importer *importer, const struct record *record)
{
    const struct mpi_done_record *done = record->body;
    struct open_call *call = call_of(importer, record);
    struct request_step step = {
        .kind = STEP_DONE, .handle = done->handle, .variable = done->variable, .done = *done};
    if (done->handle)
        g_array_append_val(call->steps, step);
    else
        call->received = *done;
}

static void on_awaits(struct importer *importer, const struct record *record)
{
    g_array_append_vals(call_of(importer, record)->awaited, record->tail,
                        record->head.tail_size / sizeof(uint64_t));
}

static void on_persistent(struct importer *importer, const struct record *record)
{
    const struct mpi_persistent_record *request = record->body;
    struct request_step step = {.kind = STEP_PERSISTENT,
                                .start = request->time,
                                .end = request->time,
                                .handle = request->handle,
                                .post = request->post};
    /* If a size cap has lost a later definition, this one may be of a handle's earlier life. */
    if (!importer->outcome.oldest.lost_before ||
        request->time > importer->outcome.oldest.latest_before)
        steps_add(importer->mpi->steps, &step);
}

static void write_polls(struct importer *importer, uint32_t thread,
                        const struct mpi_polls_record *polls)
{
    int64_t duration = import_duration(importer, polls->start, polls->end);
    int64_t id = ++importer->mpi->last_id;
    DB_RUN(importer->db, "INSERT INTO mpi_call VALUES (?,?,?, ?,?,?,0, ?,?)", INT(id),
           REF(string_of_key(importer, polls->name)), REF(stack_of_key(importer, polls->stack)),
           INT(thread), INT(polls->start), INT(duration), INT(polls->calls), INT(polls->inside));
}

static void on_polls(struct importer *importer, const struct record *record)
{
    const struct mpi_polls_record *polls = record->body;
    thread_of(importer, record)->last_fold = polls->start;
    write_polls(importer, record->thread, polls);
}

static void on_polls_so_far(struct importer *importer, const struct record *record)
{
    const struct mpi_polls_record *polls = record->body;
    gpointer key =
        AS_POINTER(XXH3_64bits_withSeed(&polls->start, sizeof polls->start, record->thread));
    struct draft *draft = g_hash_table_lookup(importer->mpi->drafts, key);
    if (!draft)
        g_hash_table_insert(importer->mpi->drafts, key, draft = g_new0(struct draft, 1));
    if (polls->calls > draft->polls.calls)
        *draft = (struct draft){record->thread, *polls};
}

/* The folds that the process did not live to finish. */
static void write_drafts(struct importer *importer)
{
    GHashTableIter drafts;
    g_hash_table_iter_init(&drafts, importer->mpi->drafts);
    for (gpointer value; g_hash_table_iter_next(&drafts, NULL, &value);) {
        const struct draft *draft = value;
        const struct mpi_thread *thread =
            g_hash_table_lookup(importer->mpi->threads, AS_POINTER(draft->thread));
        if (draft->polls.start > (thread ? thread->last_fold : 0))
            write_polls(importer, draft->thread, &draft->polls);
    }
}

static void on_world(struct importer *importer, const struct record *record)
{
    const struct mpi_world_record *world = record->body;
    importer->rank = world->rank;
    importer->world_size = world->size;
}

static void on_comm(struct importer *importer, const struct record *record)
{
    members_add(importer->mpi->members, record);
}

static void finish(struct importer *importer)
{
    struct mpi_part *mpi = importer->mpi;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, mpi->threads);
    for (gpointer value; g_hash_table_iter_next(&threads, NULL, &value);) {
        struct mpi_thread *thread = value;
        close_from(importer, thread, 0);
        for (size_t i = 0; i < G_N_ELEMENTS(thread->calls); i++) {
            g_clear_pointer(&thread->calls[i].steps, g_array_unref);
            g_clear_pointer(&thread->calls[i].awaited, g_array_unref);
        }
    }
    write_drafts(importer);
    requests_write(importer, mpi->steps, mpi->members);
    g_hash_table_destroy(mpi->drafts);
    g_hash_table_destroy(mpi->threads);
    members_free(mpi->members);
    g_free(mpi);
}

static const struct handler handlers[] = {
    {RECORD_MPI_ENTER, sizeof(struct mpi_enter_record), on_enter},
    {RECORD_MPI_EXIT, sizeof(int64_t), on_exit_call},
    {RECORD_MPI_AGAIN, sizeof(struct mpi_again_record), on_again},
    {RECORD_MPI_CALLBACK, sizeof(struct mpi_callback_record), on_callback},
    {RECORD_MPI_REQUEST, sizeof(struct mpi_request_record), on_request},
    {RECORD_MPI_DONE, sizeof(struct mpi_done_record), on_done},
    {RECORD_MPI_AWAITS, 0, on_awaits},
    {RECORD_MPI_POLLS, sizeof(struct mpi_polls_record), on_polls},
    {RECORD_MPI_POLLS_SO_FAR, sizeof(struct mpi_polls_record), on_polls_so_far},
    {RECORD_MPI_PERSISTENT, sizeof(struct mpi_persistent_record), on_persistent},
    {RECORD_MPI_WORLD, sizeof(struct mpi_world_record), on_world},
    {RECORD_MPI_COMM, sizeof(struct mpi_comm_record), on_comm},
    {0},
};

const struct part mpi_part = {start, finish, handlers};
