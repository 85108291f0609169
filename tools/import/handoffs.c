#include "tools/import/handoffs.h"

#include <fnmatch.h>

#include "tools/base/texts.h"
#include "tools/import/joiner.h"

#define HANDOFF_MARK "[handed to another thread]" /* the frame between a worker and its caller */

/* The texts are shell patterns, which SQLite's GLOB must read in the same way. */
static const struct handoff {
    const char *worker; /* a function in every stack of a worker */
    struct caller {
        const char *function, *file; /* the file is NULL for native code */
        bool uploads;
    } callers[4]; /* ends with a zeroed one */
    bool is_queued;
    const char *downloads, *uploads; /* a function in the stacks of a worker that does so */
} handoffs[] = {
    {"torch::autograd::Engine::thread_main",
     .callers = {{"backward", .file = "*/torch/autograd/__init__.py"},
                 {"grad", .file = "*/torch/autograd/__init__.py"},
                 {"torch::autograd::run_backward", .file = NULL}}},
    {"xla::Autotuner::*", .callers = {{"backend_compile*", .file = "*/jax/_src/compiler.py"}}},
    {"*xla::UnboundedAsyncWorkRunner::Execute*",
     {{"*copy_to_host_async", .file = "*/jax/_src/array.py"},
      {"*_value", .file = "*/jax/_src/array.py"},
      {"device_put", "*/jax/_src/api.py", .uploads = true}},
     .is_queued = true,
     .downloads = "*::CopyRawDeviceToHost*",
     .uploads = "*::CopyRawHostToDevice*"},
};

static bool matches(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, 0) == 0;
}

static const struct caller *caller_in(const struct handoff *handoff,
                                      const struct stack_frame *frame)
{
    for (const struct caller *caller = handoff->callers; caller->function; caller++)
        if (matches(caller->function, frame->function) &&
            (!caller->file || matches(caller->file, frame->file)))
            return caller;
    return NULL;
}

static struct role role_in(const struct handoff *handoff, const GPtrArray *frames)
{
    struct role role = {0};
    bool has_line = false;
    for (guint depth = frames->len; depth-- > 0;) {
        const struct stack_frame *frame = frames->pdata[depth];
        const struct caller *caller = has_line ? caller_in(handoff, frame) : NULL;
        if (caller) {
            role.first_outer = depth + 1;
            role.uploads = caller->uploads;
        }
        role.is_worker |= matches(handoff->worker, frame->function);
        role.downloads |= handoff->is_queued && matches(handoff->downloads, frame->function);
        role.uploads |= handoff->is_queued && matches(handoff->uploads, frame->function);
        /* The lines outside an earlier hand-off are another thread's. */
        if (g_strcmp0(frame->function, HANDOFF_MARK) == 0)
            role.file = NULL;
        if (frame->is_user && frame->file) {
            has_line = true;
            role.file = frame->file;
            role.line = frame->line;
        }
    }
    role.is_worker &= !has_line;
    return role;
}

static void note_event(void *state, const int64_t *cells)
{
    struct joiner *joiner = state;
    const int64_t thread = cells[0];
    if (cells[1] > TABLE_NUMBER(joiner->last_times, thread))
        TABLE_SET(joiner->last_times, thread, cells[1]);
    if (cells[2])
        role_of(joiner, cells[2])->has_call = true;
}

static void survey(struct joiner *joiner, bool has_all_calls)
{
    struct db *db = joiner->writer->db;
    db_scan(db, "SELECT scan(thread, start_ns, stack) FROM api_call WHERE id >= ?", 0, note_event,
            joiner);
    db_scan(db, "SELECT scan(thread, time_ns, 0) FROM host_sample WHERE id >= ?", 0, note_event,
            joiner);
    DB_EACH (db, stack, stack, 0) {
        const GPtrArray *frames = stack_reader_frames(joiner->reader, &stack);
        struct role *role = role_of(joiner, stack.id);
        const bool has_call = role->has_call;
        *role = role_in(joiner->handoff, frames);
        if (has_all_calls)
            forward_lines_note(joiner->forward_lines, frames, stack.blamed_depth, has_call);
    }
}

static void append_frame(GArray *frames, const struct stack_frame *stored, bool is_user)
{
    const struct frame frame = {.function = stored->function,
                                .file = stored->file,
                                .module = stored->module,
                                .line = stored->line,
                                .address = (uint64_t)stored->address,
                                .owner = is_user ? OWNER_USER : OWNER_RUNTIME,
                                .is_python = stored->kind == FRAME_INTERPRETER,
                                .has_no_address = !stored->module,
                                .source = stored->source};
    g_array_append_val(frames, frame);
}

/* The new stack has the worker's frames, the forward line if that is known, and the frames of the
 * caller, whose id may be 0. Without a line to add, it returns the worker's own stack. */
static int64_t write_joined(struct joiner *joiner, int64_t worker_id, int64_t caller_id)
{
    struct stack_row worker;
    struct stack_row caller;
    DB_GET(joiner->writer->db, stack, worker_id, &worker);
    DB_GET(joiner->writer->db, stack, caller_id, &caller);
    const GPtrArray *stored = stack_reader_frames(joiner->reader, &worker);
    const struct stack_frame *forward = forward_lines_find(joiner->forward_lines, stored);
    if (!forward && !caller_id)
        return worker_id;
    g_autoptr(GArray) frames = ARRAY_OF(struct frame);
    EACH_POINTER (const struct stack_frame, frame, stored)
        append_frame(frames, frame, false);
    if (forward)
        append_frame(frames, forward, true);
    append_frame(frames, &(struct stack_frame){.function = intern(HANDOFF_MARK)}, false);
    stored = stack_reader_frames(joiner->reader, &caller);
    const guint first_outer = role_of(joiner, caller_id)->first_outer;
    for (guint depth = first_outer ? first_outer : (guint)MAX(caller.blamed_depth, 0);
         depth < stored->len; depth++) {
        const struct stack_frame *frame = stored->pdata[depth];
        append_frame(frames, frame, frame->is_user);
    }
    return writer_stack(joiner->writer, 0, frames, frames_blame(frames), worker.library);
}

sqlite3_stmt *events_in_order(struct db *db)
{
    return db_bind(db,
                   "SELECT start_ns, thread, stack, id, 1 FROM api_call UNION ALL "
                   "SELECT time_ns, thread, stack, id, 0 FROM host_sample UNION ALL "
                   "SELECT end_ns, NULL, 0, id, 0 FROM recorded_window ORDER BY 1, 4",
                   NULL, 0);
}

bool next_event(struct db *db, sqlite3_stmt *events, struct event *event)
{
    if (!db_next(db, events))
        return false;
    *event = (struct event){db_int(events, 0), db_int(events, 1),      db_int(events, 2),
                            db_int(events, 3), db_int(events, 4) != 0, db_is_null(events, 1)};
    return true;
}

void join_event(struct joiner *joiner, const struct event *event, int64_t caller)
{
    const int64_t pair[] = {event->stack, caller};
    int64_t id = TABLE_NUMBER(joiner->joined, HASH_OF(pair));
    if (!id)
        TABLE_SET(joiner->joined, HASH_OF(pair), id = write_joined(joiner, pair[0], pair[1]));
    DB_RUN(joiner->writer->db,
           event->is_call ? "UPDATE api_call SET stack = ? WHERE id = ?"
                          : "UPDATE host_sample SET stack = ? WHERE id = ?",
           INT(id), INT(event->id));
}

int64_t only_stack(GHashTable *stacks)
{
    gpointer stack = NULL;
    if (g_hash_table_size(stacks) == 1) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, stacks);
        g_hash_table_iter_next(&iterator, NULL, &stack);
    }
    return AS_NUMBER(stack);
}

/* A thread without a later event may have ended. The main thread is taken to live on. */
static bool lives_on(const struct joiner *joiner, int64_t thread, int64_t time)
{
    return thread == joiner->writer->process.pid || time < TABLE_NUMBER(joiner->last_times, thread);
}

static void join_awaited(struct joiner *joiner)
{
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL); /* stacks, by thread */
    struct db *db = joiner->writer->db;
    sqlite3_stmt *events = events_in_order(db);
    for (struct event event; next_event(db, events, &event);) {
        const struct role *role = role_of(joiner, event.stack);
        if (event.is_pause) /* a caller may move on unseen */
            g_hash_table_remove_all(waiting);
        else if (role->first_outer && lives_on(joiner, event.thread, event.time))
            TABLE_SET(waiting, event.thread, event.stack);
        else
            g_hash_table_remove(waiting, AS_POINTER(event.thread));
        if (role->is_worker)
            join_event(joiner, &event, only_stack(waiting));
    }
}

void handoffs_join(struct writer *writer, bool has_all_calls)
{
    struct db *db = writer->db;
    for (size_t i = 0; i < G_N_ELEMENTS(handoffs); i++) {
        if (!db_number(db, DB_QUERY(db, "SELECT 1 FROM string WHERE text GLOB ? LIMIT 1",
                                    TEXT(handoffs[i].worker))))
            continue;
        g_autoptr(GPtrArray) pool = POOL_NEW();
        struct joiner joiner = {
            writer,
            &handoffs[i],
            pool_keep(pool, stack_reader_new(db), (GDestroyNotify)stack_reader_free),
            forward_lines_new(pool),
            .roles = pool_table(pool, g_free),
            .last_times = pool_table(pool, NULL),
            .joined = pool_table(pool, NULL)};
        survey(&joiner, has_all_calls);
        if (handoffs[i].is_queued)
            join_queued(&joiner);
        else
            join_awaited(&joiner);
    }
}
