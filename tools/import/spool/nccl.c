/* Imports NCCL's calls and operations.
 *
 * The call of an operation gives its row. What NCCL plans for it, and its kernel, may come from
 * other threads, and so in any order. They wait in temporary tables until the end.
 *
 * NCCL does not count a group that starts after the first post of the group around it. So it may
 * report an inner end as the outermost one, and the real one not at all. PyTorch's
 * batch_isend_irecv nests groups in this way. An end that returns at once without a launch is
 * therefore *doubtful*. It lasts until the launch, or for ever if the ranks never connect. */
#include "tools/import/spool/importer.h"
#include "tools/import/spool/nccl_kernels.h"
#include "tools/import/symbols/demangle.h"

#define AT_ONCE_NS 1000000
#define NO_ONE_LAUNCH INT64_MIN /* as the launches before a call */
#define POSTS_KEPT_MAX 4096     /* over doubtful ends; a non-blocking communicator has only those */

struct post {
    struct nccl_op_row row;
    int64_t number, time;
};

struct nccl_thread {
    uint32_t id;
    struct api_call_row call; /* that ends a group; its id is 0 outside one */
    int64_t launches;         /* that the thread had made before that call */
    GArray *posts;            /* of the open group */
    int64_t doubtful_end;     /* when that call has returned, or 0 */
};

struct nccl_part {
    GHashTable *threads;
    GHashTable *members; /* the hashes of the records that have a row */
    bool has_late_posts;
};

static void start(struct importer *importer)
{
    GPtrArray *pool = importer->pool;
    importer->nccl = POOL_STRUCT(pool, struct nccl_part, pool_table(pool, g_free),
                                 pool_table(pool, NULL), false);
    db_execute(importer->writer->db,
               "CREATE TEMP TABLE nccl_post (op INTEGER PRIMARY KEY, number, time_ns, is_late); "
               "CREATE TEMP TABLE nccl_task (number INTEGER PRIMARY KEY, peer, buffer, algorithm, "
               "protocol, launch_call, launch_ns)");
}

static struct nccl_thread *thread_of(struct importer *importer, const struct record *record)
{
    struct nccl_thread *thread =
        table_entry(importer->nccl->threads, record->thread, sizeof *thread);
    thread->id = record->thread;
    if (!thread->posts)
        thread->posts = POOL_ARRAY(importer->pool, struct post);
    return thread;
}

static const struct post *last_post(const struct nccl_thread *thread)
{
    return &g_array_index(thread->posts, struct post, thread->posts->len - 1);
}

/* `end` is 0 if the call never returned. */
static void close_call(struct importer *importer, struct nccl_thread *thread, int64_t end)
{
    if (!thread->call.id)
        return;
    thread->call.duration_ns = import_duration(importer, thread->call.start_ns, end);
    thread->call.result = db_if(end, 0);
    calls_add(importer, &thread->call);
    thread->call.id = thread->doubtful_end = 0;
}

static void open_call(struct importer *importer, struct nccl_thread *thread, int64_t time,
                      uint64_t name, uint64_t stack)
{
    close_call(importer, thread, thread->doubtful_end ? thread->doubtful_end : time);
    thread->launches = cuda_last_launch(importer, thread->id).count;
    thread->call = (struct api_call_row){next_call_id(importer),
                                         function_of_key(importer, DOMAIN_NCCL, name),
                                         stack_of_call(importer, thread->id, stack),
                                         .thread = thread->id,
                                         .start_ns = time,
                                         .inside_ns = DB_NULL,
                                         .source = DB_NULL,
                                         .destination = DB_NULL};
}

/* If the call has launched just one kernel, that carries out all operations of the group. This
 * serves those for which NCCL reports no task. */
static void end_group(struct importer *importer, struct nccl_thread *thread, int64_t end,
                      bool is_late)
{
    const struct last_launch launch = cuda_last_launch(importer, thread->id);
    EACH (struct post, post, thread->posts) {
        post->row.wait_call = thread->call.id;
        post->row.launch_call =
            thread->call.id && launch.count == thread->launches + 1 ? launch.call : 0;
        DB_RUN(importer->writer->db,
               "INSERT INTO nccl_post (op, number, time_ns, is_late) VALUES (?, ?, ?, ?)",
               INT(writer_put(importer->writer, TABLE_nccl_op, &post->row)), INT(post->number),
               INT(post->time), INT(is_late));
    }
    g_array_set_size(thread->posts, 0);
    close_call(importer, thread, end);
}

static void add_member(struct importer *importer, struct nccl_member_record member)
{
    if (g_hash_table_add(importer->nccl->members, AS_POINTER(HASH_OF(member))))
        WRITE(importer->writer, nccl_member, .comm = (int64_t)(member.comm & ID_MASK),
              .comm_rank = member.rank, .comm_size = member.size);
}

static void on_member(struct importer *importer, const struct record *record)
{
    add_member(importer, *(const struct nccl_member_record *)record->body);
}

static void on_post(struct importer *importer, const struct record *record)
{
    const struct nccl_post_record *body = record->body;
    struct nccl_thread *thread = thread_of(importer, record);
    const bool is_collective = body->kind == POST_COLLECTIVE;
    add_member(importer, body->member);
    if (thread->doubtful_end &&
        (body->flags & NCCL_POST_ALONE || thread->posts->len >= POSTS_KEPT_MAX))
        end_group(importer, thread, thread->doubtful_end, false);
    open_call(importer, thread, body->time, body->name, body->stack);
    const struct post post = {{.post_call = thread->call.id,
                               .kind = body->kind,
                               .comm = (int64_t)(body->member.comm & ID_MASK),
                               .comm_rank = body->member.rank,
                               .comm_size = body->member.size,
                               .peer = db_if(is_collective, body->root),
                               .ordinal = (int64_t)body->ordinal,
                               .count = (int64_t)body->count,
                               .datatype = string_of_key(importer, body->datatype),
                               .bytes = (int64_t)body->bytes,
                               .is_captured = (body->flags & NCCL_POST_CAPTURED) != 0},
                              (int64_t)body->number,
                              body->time};
    g_array_append_val(thread->posts, post);
    if (body->flags & NCCL_POST_LATE) {
        importer->nccl->has_late_posts = true;
        end_group(importer, thread, body->time, true);
    } else if (!(body->flags & NCCL_POST_ALONE)) {
        close_call(importer, thread, body->time);
    }
}

static void on_group_end(struct importer *importer, const struct record *record)
{
    const struct nccl_group_end_record *end = record->body;
    open_call(importer, thread_of(importer, record), end->time, end->name, end->stack);
}

static void on_return(struct importer *importer, const struct record *record)
{
    const struct nccl_return_record *body = record->body;
    struct nccl_thread *thread = thread_of(importer, record);
    const bool is_group_end = thread->call.id && thread->posts->len &&
                              last_post(thread)->row.post_call != thread->call.id;
    if (is_group_end && (uint64_t)body->time - (uint64_t)thread->call.start_ns < AT_ONCE_NS &&
        cuda_last_launch(importer, thread->id).count == thread->launches)
        thread->doubtful_end = body->time;
    else
        end_group(importer, thread, body->time, false);
}

static bool has_one_member(const struct nccl_thread *thread)
{
    const struct nccl_op_row *last = &last_post(thread)->row;
    EACH (const struct post, post, thread->posts)
        if (post->row.comm != last->comm || post->row.comm_rank != last->comm_rank)
            return false;
    return true;
}

/* Each member has a kernel of its own, so with several this one is not that of all posts. */
void nccl_note_launch(struct importer *importer, uint32_t id, uint64_t name)
{
    struct nccl_thread *thread = TABLE_GET(importer->nccl->threads, id);
    if (!thread || !thread->doubtful_end)
        return;
    g_autofree char *brief = name_in_short(text_of_key(importer, name));
    const bool is_own = kernel_is_communication(brief);
    if (!is_own || !has_one_member(thread))
        thread->launches = NO_ONE_LAUNCH;
    end_group(importer, thread, is_own ? cuda_last_launch(importer, id).time : thread->doubtful_end,
              false);
}

static void on_task(struct importer *importer, const struct record *record)
{
    const struct nccl_task_record *task = record->body;
    const struct last_launch launch = cuda_last_launch(importer, record->thread);
    DB_RUN(importer->writer->db,
           "INSERT OR IGNORE INTO nccl_task (number, peer, buffer, algorithm, protocol, "
           "launch_call, launch_ns) VALUES (?, ?, ?, ?, ?, ?, ?)",
           INT(task->number), INT_IF(task->peer >= 0, task->peer), REF((int64_t)task->buffer),
           REF(string_of_key(importer, task->algorithm)),
           REF(string_of_key(importer, task->protocol)), REF(launch.call), INT(launch.time));
}

/* A launch before the post belongs to an earlier operation: the window closed before this one's.
 * NCCL gives the root 0 to a collective that has none. */
static void join_tasks(struct writer *writer)
{
    db_execute(writer->db,
               "UPDATE nccl_op SET (peer, buffer, algorithm, protocol, launch_call) = ("
               "  SELECT coalesce(t.peer, nccl_op.peer), t.buffer, t.algorithm, t.protocol, "
               "    CASE WHEN p.is_late OR t.launch_ns >= p.time_ns THEN t.launch_call "
               "      ELSE nccl_op.launch_call END "
               "  FROM nccl_post p JOIN nccl_task t USING (number) WHERE p.op = nccl_op.id) "
               "WHERE id IN (SELECT op FROM nccl_post JOIN nccl_task USING (number))");
    DB_EACH (writer->db, function, row, 0, .where = DB_COLUMN(function, domain),
             .equals = DOMAIN_NCCL)
        if (function_is(function_of(DOMAIN_NCCL, row.name), FN_ALL_NEED_ALL))
            DB_RUN(writer->db,
                   "UPDATE nccl_op SET peer = NULL WHERE "
                   "(SELECT function FROM api_call WHERE id = post_call) = ?",
                   INT(row.id));
}

/* Only now is the peer of each message known. */
static void number_messages(struct writer *writer)
{
    db_execute(writer->db,
               "CREATE TEMP TABLE nccl_order (op INTEGER PRIMARY KEY, ordinal); "
               "INSERT INTO nccl_order (op, ordinal) "
               "SELECT id, row_number() OVER ("
               "  PARTITION BY comm, comm_rank, peer, kind, is_captured ORDER BY time_ns, id) "
               "FROM nccl_op JOIN nccl_post ON op = id WHERE kind <> %d AND peer NOT NULL; "
               "UPDATE nccl_op SET ordinal = (SELECT ordinal FROM nccl_order WHERE op = id) "
               "WHERE kind <> %d",
               POST_COLLECTIVE, POST_COLLECTIVE);
}

/* NCCL 2.27 reports a captured operation once in some ranks, and at each launch in others. */
static void distrust_late_posts(struct writer *writer)
{
    bool is_doubtful =
        DB_ANY(writer->db, nccl_op, 0, .where = DB_COLUMN(nccl_op, launch_call), .equals = DB_NULL);
    DB_EACH (writer->db, function, row, 0, .where = DB_COLUMN(function, domain),
             .equals = DOMAIN_CUDA)
        is_doubtful |= function_is(function_of(DOMAIN_CUDA, row.name), FN_BEGINS_CAPTURE);
    if (!is_doubtful)
        return;
    db_execute(writer->db, "UPDATE nccl_op SET ordinal = NULL");
    writer_note(writer, NOTE_NCCL_MISSING, "nccl",
                "NCCL's operations are not matched across ranks, and their count may be wrong; "
                "with CUDA graphs or CUDA_LAUNCH_BLOCKING, that takes NCCL 2.28 or later");
}

static void forget(struct importer *importer, uint32_t id)
{
    struct nccl_thread *thread = thread_of(importer, &(struct record){.thread = id});
    g_array_set_size(thread->posts, 0);
    thread->call.id = thread->doubtful_end = 0;
}

/* After a doubtful end without a launch, tells whether the group has ended all the same. */
static bool has_gone_on(struct importer *importer, const struct nccl_thread *thread)
{
    struct db *db = importer->writer->db;
    return db_number(db,
                     DB_QUERY(db,
                              "SELECT EXISTS (SELECT 1 FROM nccl_task WHERE number = ?) OR EXISTS ("
                              "  SELECT 1 FROM api_call c JOIN function f ON f.id = c.function "
                              "  WHERE c.id > ? AND thread = ? AND domain = ?)",
                              INT(last_post(thread)->number), INT(thread->call.id), INT(thread->id),
                              INT(DOMAIN_MPI)));
}

static void finish(struct importer *importer)
{
    struct writer *writer = importer->writer;
    g_autoptr(GPtrArray) threads = table_values(importer->nccl->threads);
    calls_flush(importer);
    EACH_POINTER (struct nccl_thread, thread, threads)
        end_group(importer, thread,
                  thread->doubtful_end && has_gone_on(importer, thread) ? thread->doubtful_end : 0,
                  false);
    calls_flush(importer);
    if (writer->last_ids[TABLE_nccl_op]) {
        join_tasks(writer);
        number_messages(writer);
    }
    if (importer->nccl->has_late_posts)
        distrust_late_posts(writer);
    nccl_kernels_join(writer, !import_is_partial(importer));
}

static const struct handler handlers[] = {
    HANDLER(RECORD_NCCL_MEMBER, on_member), HANDLER(RECORD_NCCL_POST, on_post),
    HANDLER(RECORD_NCCL_TASK, on_task),     HANDLER(RECORD_NCCL_GROUP_END, on_group_end),
    HANDLER(RECORD_NCCL_RETURN, on_return), {0},
};

const struct part nccl_part = {start, finish, handlers, forget};
