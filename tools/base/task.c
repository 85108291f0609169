#include "tools/base/task.h"

#include <sched.h>

#include "tools/base/texts.h"

#define IN_FLIGHT_MAX 200 /* items; each may hold a file open */

guint task_threads(void)
{
    int count = variable_number(THREADS_VARIABLE, 1, 0);
    cpu_set_t cores;
    if (!count)
        count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                                : (int)g_get_num_processors();
    return (guint)MIN(count, THREADS_MAX);
}

GThread *task_start(GThreadFunc run, void *argument)
{
    GThread *thread = task_threads() > 1 ? g_thread_try_new("task", run, argument, NULL) : NULL;
    if (!thread)
        run(argument);
    return thread;
}

void task_finish(GThread *thread)
{
    if (thread)
        g_thread_join(thread);
}

struct item {
    void *made;
    bool is_made;
    guint passed; /* the number of stages */
    int64_t bytes;
};

struct stage {
    guint next; /* the index of its next item */
    bool is_busy;
};

/* The lock guards all members. It is released during each callback. */
struct flow {
    const struct pipeline *pipeline;
    GMutex lock;
    GCond changed;
    struct item *items;
    struct stage *stages;
    guint wanted, begun, dropped, in_flight_max;
    int64_t bytes;
};

static void release(struct flow *flow, struct item *item)
{
    if (item->passed < flow->pipeline->stages)
        return;
    g_mutex_unlock(&flow->lock);
    if (flow->pipeline->drop)
        flow->pipeline->drop(flow->pipeline->state, item->made);
    g_mutex_lock(&flow->lock);
    flow->bytes -= item->bytes;
    flow->dropped++;
}

/* Runs one stage on one ready item. The oldest item goes first, since that frees memory. */
static bool pass_one(struct flow *flow)
{
    struct stage *best = NULL;
    for (struct stage *stage = flow->stages; stage < flow->stages + flow->pipeline->stages;
         stage++) {
        bool has_item = stage == flow->stages
                            ? stage->next < flow->begun && flow->items[stage->next].is_made
                            : stage->next < flow->stages->next;
        if (has_item && !stage->is_busy && (!best || stage->next < best->next))
            best = stage;
    }
    if (!best)
        return false;
    struct item *item = &flow->items[best->next];
    best->is_busy = true;
    g_mutex_unlock(&flow->lock);
    bool goes_on =
        flow->pipeline->pass(flow->pipeline->state, item->made, (guint)(best - flow->stages));
    g_mutex_lock(&flow->lock);
    flow->wanted = goes_on ? flow->wanted : flow->begun;
    *best = (struct stage){best->next + 1, false};
    item->passed++;
    release(flow, item);
    return true;
}

static bool make_one(struct flow *flow)
{
    const guint number = flow->begun;
    const guint in_flight = flow->begun - flow->dropped;
    if (number == flow->wanted || in_flight >= flow->in_flight_max)
        return false;
    struct item *item = &flow->items[number];
    if (in_flight && flow->bytes + item->bytes > flow->pipeline->bytes_max)
        return false;
    flow->begun++;
    flow->bytes += item->bytes;
    g_mutex_unlock(&flow->lock);
    void *made = flow->pipeline->make(flow->pipeline->state, number);
    g_mutex_lock(&flow->lock);
    item->made = made;
    item->is_made = true;
    release(flow, item);
    return true;
}

static void *work(void *state)
{
    struct flow *flow = state;
    g_mutex_lock(&flow->lock);
    while (flow->dropped < flow->wanted) {
        if (pass_one(flow) || make_one(flow))
            g_cond_broadcast(&flow->changed);
        else
            g_cond_wait(&flow->changed, &flow->lock);
    }
    g_mutex_unlock(&flow->lock);
    return NULL;
}

void pipeline_run(const struct pipeline *pipeline)
{
    const guint requested =
        pipeline->threads ? MIN(pipeline->threads, THREADS_MAX) : task_threads();
    const guint count = MIN(requested, pipeline->items * MAX(pipeline->stages, 1));
    GThread *threads[THREADS_MAX] = {0};
    struct flow flow = {pipeline, .items = g_new0(struct item, pipeline->items),
                        .stages = g_new0(struct stage, pipeline->stages), .wanted = pipeline->items,
                        .in_flight_max = MIN(2 * count + 2, IN_FLIGHT_MAX)};
    g_mutex_init(&flow.lock);
    g_cond_init(&flow.changed);
    for (guint i = 0; pipeline->bytes && i < pipeline->items; i++)
        flow.items[i].bytes = pipeline->bytes[i];
    for (guint i = 1; i < count; i++)
        threads[i] = g_thread_try_new("pipeline", work, &flow, NULL);
    work(&flow);
    for (guint i = 1; i < count; i++)
        task_finish(threads[i]);
    g_mutex_clear(&flow.lock);
    g_cond_clear(&flow.changed);
    g_free(flow.items);
    g_free(flow.stages);
}
