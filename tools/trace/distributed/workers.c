/* A request holds the index of a process, or the size of a team. A worker's first request for a
 * task also holds the task's number and state. The reply is empty on failure. An empty request
 * tells a worker to end. */
#include "tools/trace/distributed/workers.h"

#include "tools/base/errors.h"
#include "tools/base/task.h"
#include "tools/db/rows.h"
#include "tools/trace/distributed/transport.h"

struct worker {
    guint rank;
    bool knows_task;
};

static struct {
    const struct transport *transport; /* NULL without workers */
    int size;
    struct worker *workers;
    GAsyncQueue *idle;
    const struct worker_task *const *tasks;
    guint task; /* an index into `tasks` */
    void *state;
} pool;

bool worker_sees(const struct process *process)
{
    struct db *db = db_open(process->file);
    struct process_row row;
    const bool is_same =
        DB_GET(db, process, process->base, &row) && row.process_id == process->process_id;
    return db_close(db, NULL) && is_same;
}

static void forget_task(void)
{
    if (pool.state)
        pool.tasks[pool.task]->free_state(g_steal_pointer(&pool.state));
}

static bool serve_request(guint rank)
{
    SCOPED(wire) request = team_receive(0);
    SCOPED(wire) reply = {0};
    if (!request.size)
        return false;
    const guint number = WIRED(&request, (guint){0});
    if (request.at < request.size) {
        forget_task();
        WIRE(&request, pool.task);
        pool.state = pool.tasks[pool.task]->wire_state(&request, NULL);
    }
    const struct worker_task *task = pool.tasks[pool.task];
    if (task->take_part) {
        task->take_part(pool.state, (struct team){rank, number});
        return true;
    }
    if (!task->work(pool.state, number, &reply))
        wire_clear(&reply);
    team_send(0, &reply);
    return true;
}

bool workers_join(const struct worker_task *const *tasks)
{
    const struct launch launch = launcher_inspect();
    int rank = 0;
    if (launch.transport)
        launch.transport->join(&rank, &pool.size);
    if (pool.size <= 1) {
        if (launch.transport)
            launch.transport->leave();
        if (launch.rank > 0 && launch.is_in_script)
            log_remark("rank %d leaves the report to rank 0; with --alone it makes its own",
                       launch.rank);
        return launch.rank == 0;
    }
    pool.transport = launch.transport;
    pool.tasks = tasks;
    team_connect(pool.transport);
    if (rank > 0) {
        while (serve_request((guint)rank))
            continue;
        forget_task();
        pool.transport->leave();
        return false;
    }
    pool.workers = g_new0(struct worker, workers_count());
    pool.idle = g_async_queue_new();
    for (guint i = 0; i < workers_count(); i++) {
        pool.workers[i].rank = i + 1;
        g_async_queue_push(pool.idle, &pool.workers[i]);
    }
    return true;
}

void workers_leave(void)
{
    if (!pool.transport)
        return;
    for (guint i = 0; i < workers_count(); i++)
        team_send(pool.workers[i].rank, &(struct wire){0});
    g_clear_pointer(&pool.idle, g_async_queue_unref);
    g_clear_pointer(&pool.workers, g_free);
    pool.transport->leave();
    pool.transport = NULL;
}

guint workers_count(void)
{
    return pool.transport ? (guint)pool.size - 1 : 0;
}

/* With several workers, one core is kept for taking in their replies. */
guint workers_threads(void)
{
    return task_threads() + workers_count() - (workers_count() > 1);
}

void workers_begin(const struct worker_task *task, void *state)
{
    for (pool.task = 0; pool.transport && pool.tasks[pool.task] != task;)
        pool.task++;
    pool.state = state;
    for (guint i = 0; i < workers_count(); i++)
        pool.workers[i].knows_task = false;
}

static struct wire request_for(guint number, bool with_task)
{
    struct wire request = {0};
    WIRE(&request, number);
    if (with_task) {
        wire_bytes(&request, &(guint){pool.task}, sizeof pool.task);
        pool.tasks[pool.task]->wire_state(&request, pool.state);
    }
    return request;
}

bool workers_ask(guint index, struct wire *reply)
{
    struct worker *worker = pool.transport ? g_async_queue_try_pop(pool.idle) : NULL;
    if (!worker)
        return false;
    SCOPED(wire) request = request_for(index, !worker->knows_task);
    worker->knows_task = true;
    team_send(worker->rank, &request);
    *reply = team_receive(worker->rank);
    g_async_queue_push(pool.idle, worker);
    if (!reply->size)
        wire_clear(reply);
    return reply->size > 0;
}

struct team workers_start(const struct worker_task *task, void *state, guint size)
{
    workers_begin(task, state);
    SCOPED(wire) request = size > 1 ? request_for(size, true) : (struct wire){0};
    for (guint rank = 1; rank < size; rank++)
        team_send(rank, &request);
    return (struct team){0, size};
}
