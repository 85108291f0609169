/* Imports OpenACC events, which nest on each thread. */
#include "tools/import/spool/importer.h"

#define NESTING_MAX 16 /* a launch inside a construct is 2 */

struct open_event {
    int64_t id, parent, root;
    struct acc_begin_record begin;
};

struct acc_thread {
    uint32_t thread;
    int depth;
    struct open_event open[NESTING_MAX];
};

struct acc_part {
    GHashTable *threads;
    int64_t last_id;
};

static void start(struct importer *importer)
{
    importer->acc = g_new(struct acc_part, 1);
    *importer->acc = (struct acc_part){g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
}

int64_t acc_open_event(struct importer *importer, const struct record *record)
{
    const struct acc_thread *thread =
        g_hash_table_lookup(importer->acc->threads, AS_POINTER(record->thread));
    return thread && thread->depth ? thread->open[thread->depth - 1].id : 0;
}

/* `end` is 0 if the event never ended. */
static void write_event(struct importer *importer, uint32_t thread, const struct open_event *event,
                        int64_t end)
{
    const struct acc_begin_record *begin = &event->begin;
    bool has_place = begin->file && begin->line > 0;
    int64_t duration = import_duration(importer, begin->time, end ? end : begin->time);
    DB_RUN(importer->db, "INSERT INTO acc_event VALUES (?,?,?, ?,?, ?,?,?,?, ?,?,?, ?,?, ?,?,?,?)",
           INT(event->id), REF(string_of_key(importer, begin->kind)),
           REF(string_of_key(importer, begin->construct)), REF(event->parent), INT(event->root),
           REF(stack_of_key(importer, begin->stack)), INT(thread), INT(begin->time),
           INT_IF(end, duration), REF(string_of_key(importer, begin->function)),
           INT_IF(has_place, string_of_key(importer, begin->file)), INT_IF(has_place, begin->line),
           REF(string_of_key(importer, begin->variable)),
           REF(string_of_key(importer, begin->kernel)), INT_IF(begin->bytes >= 0, begin->bytes),
           INT_IF(begin->has_queue, begin->queue), INT(begin->is_implicit), INT(begin->on_host));
}

static void on_begin(struct importer *importer, const struct record *record)
{
    struct acc_thread *thread = thread_state(importer->acc->threads, record, sizeof *thread);
    struct open_event event = {.id = ++importer->acc->last_id,
                               .parent = acc_open_event(importer, record),
                               .begin = *(const struct acc_begin_record *)record->body};
    event.root = thread->depth ? thread->open[0].id : event.id;
    thread->thread = record->thread;
    if (event.begin.is_instant)
        write_event(importer, record->thread, &event, event.begin.time);
    else if (thread->depth < NESTING_MAX)
        thread->open[thread->depth++] = event;
    else
        importer->lost++;
}

static void close_down_to(struct importer *importer, struct acc_thread *thread, int depth)
{
    while (thread->depth > depth)
        write_event(importer, thread->thread, &thread->open[--thread->depth], 0);
}

static void on_end(struct importer *importer, const struct record *record)
{
    const struct acc_end_record *end = record->body;
    struct acc_thread *thread = thread_state(importer->acc->threads, record, sizeof *thread);
    for (int depth = thread->depth; depth > 0; depth--) {
        if (thread->open[depth - 1].begin.kind == end->kind) {
            close_down_to(importer, thread, depth);
            struct open_event *event = &thread->open[--thread->depth];
            if (end->has_queue) {
                event->begin.has_queue = true;
                event->begin.queue = end->queue;
            }
            write_event(importer, record->thread, event, end->time);
            return;
        }
    }
}

static void finish(struct importer *importer)
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, importer->acc->threads);
    for (gpointer thread; g_hash_table_iter_next(&threads, NULL, &thread);)
        close_down_to(importer, thread, 0);
    /* libgomp gives no size for most of the data that it moves, but CUPTI does. */
    if (importer->acc->last_id)
        db_execute(
            importer->db,
            "CREATE TEMP TABLE moved (id INTEGER PRIMARY KEY, bytes INTEGER); "
            "INSERT INTO moved SELECT c.acc_event, total(x.bytes) FROM copy x "
            "JOIN cuda_call c ON c.id = x.call WHERE c.acc_event NOTNULL GROUP BY 1; "
            "UPDATE acc_event SET bytes = (SELECT bytes FROM moved WHERE moved.id = acc_event.id) "
            "WHERE bytes ISNULL AND id IN (SELECT id FROM moved)");
    g_hash_table_destroy(importer->acc->threads);
    g_free(importer->acc);
}

static const struct handler handlers[] = {
    {RECORD_ACC_BEGIN, sizeof(struct acc_begin_record), on_begin},
    {RECORD_ACC_END, sizeof(struct acc_end_record), on_end},
    {0},
};

const struct part acc_part = {start, finish, handlers};
