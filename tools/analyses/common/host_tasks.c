#include "tools/analyses/common/host_tasks.h"

#define CORE_SHARE_MIN 0.25 /* of a core, that a thread is taken to get on a crowded host */
#define WEIGHT_MAX 2        /* a sample stands for at most one other */
#define ACTIVITY_COUNT (HOST_COMPUTES + 1)

struct part { /* keyed by site, libc's function, and the task and the activity */
    struct group_key key;
    enum host_task task;
    unsigned activity;
    double cpu_ns, wait_ns;
};

static struct part *part_of(struct host_tasks *tasks, const struct site *site, const char *function,
                            unsigned activity, bool is_in_data_loader)
{
    const enum host_task task = task_of(activity, is_in_data_loader);
    struct part *part =
        GROUP(struct part, &tasks->parts, site, function, task * ACTIVITY_COUNT + activity);
    part->task = task;
    part->activity = activity;
    return part;
}

void host_tasks_add_sample(struct host_tasks *tasks, const struct host_sample *sample)
{
    tasks->cpu_ns += sample->cpu_ns;
    tasks->stackless_ns += sample->site->place.function ? 0 : sample->cpu_ns;
    if (task_of(sample->activity, sample->is_in_data_loader) != TASK_COMPUTING)
        part_of(tasks, sample->site, NULL, sample->activity, sample->is_in_data_loader)->cpu_ns +=
            (double)sample->cpu_ns;
}

void host_tasks_add_wait(struct host_tasks *tasks, const struct host_wait *wait)
{
    tasks->wait_ns += wait->ns;
    part_of(tasks, wait->site, wait->function, wait->kind, wait->is_in_data_loader)->wait_ns +=
        (double)wait->ns;
}

void host_tasks_wire(struct wire *wire, struct host_tasks *tasks)
{
    tasks->cpu_ns += WIRED(wire, tasks->cpu_ns);
    tasks->wait_ns += WIRED(wire, tasks->wait_ns);
    tasks->stackless_ns += WIRED(wire, tasks->stackless_ns);
    WIRE_GROUPS (struct part, part, wire, &tasks->parts, AS_SITE, AS_TEXT) {
        const struct part more = WIRED(wire, *part);
        *part = (struct part){part->key, more.task, more.activity, part->cpu_ns + more.cpu_ns,
                              part->wait_ns + more.wait_ns};
    }
}

void host_tasks_clear(struct host_tasks *tasks)
{
    groups_clear(&tasks->parts);
}

static unsigned index_of_largest(const double *values, unsigned count)
{
    unsigned largest = 0;
    for (unsigned i = 1; i < count; i++)
        largest = values[i] > values[largest] ? i : largest;
    return largest;
}

/* A wait includes the time for which its thread has no core, and a sample's CPU time does not. So
 * the samples are stretched over the time that the waits leave. */
double host_tasks_cpu_factor(const struct host_tasks *tasks, int64_t ns)
{
    const double factor = (double)(ns - tasks->wait_ns) / (double)MAX(tasks->cpu_ns, 1);
    return MAX(tasks->shares_core ? factor : MIN(factor, 1 / CORE_SHARE_MIN), 1);
}

double host_tasks_weight(const struct host_tasks *tasks, const struct site *site)
{
    if (!site->place.function || !tasks->stackless_ns)
        return 1;
    return MIN((double)tasks->cpu_ns / (double)MAX(tasks->cpu_ns - tasks->stackless_ns, 1),
               WEIGHT_MAX);
}

static double time_of(const struct host_tasks *tasks, const struct part *part, double stretch)
{
    return stretch * host_tasks_weight(tasks, part->key.first) * part->cpu_ns + part->wait_ns;
}

struct main_task host_tasks_main(const struct host_tasks *tasks, int64_t ns)
{
    const double stretch = host_tasks_cpu_factor(tasks, ns);
    double task_ns[TASK_COUNT] = {0};
    double activity_ns[TASK_COUNT][ACTIVITY_COUNT] = {0};
    EACH_POINTER (const struct part, part, tasks->parts.all) {
        const double part_ns = time_of(tasks, part, stretch);
        task_ns[part->task] += part_ns;
        activity_ns[part->task][part->activity] += part_ns;
    }
    struct main_task main = {.task = index_of_largest(task_ns, TASK_COUNT)};
    const double seen_ns = stretch * (double)tasks->cpu_ns + (double)tasks->wait_ns;
    main.share = MIN(task_ns[main.task] / MAX(MAX((double)ns, seen_ns), 1), 1);
    main.activity = index_of_largest(activity_ns[main.task], ACTIVITY_COUNT);
    double most = 0;
    EACH_POINTER (const struct part, part, tasks->parts.all) {
        const double part_ns = time_of(tasks, part, stretch);
        if (part->task == main.task && part->activity == main.activity && part_ns > most) {
            most = part_ns;
            main.site = part->key.first;
            main.function = part->key.second;
        }
    }
    return main;
}

const char *host_activity_words(unsigned activity)
{
    static const char *const words[ACTIVITY_COUNT] = {
        [HOST_WAIT_READ] = "reads a file",
        [HOST_WAIT_WRITE] = "writes a file",
        [HOST_WAIT_FILE] = "opens, closes or looks up files",
        [HOST_WAIT_RECEIVE] = "waits for input from a pipe, a socket or a terminal",
        [HOST_WAIT_SEND] = "writes to a pipe, a socket or a terminal",
        [HOST_WAIT_LOCK] = "waits for a lock or another thread",
        [HOST_WAIT_SLEEP] = "sleeps",
        [HOST_WAIT_CHILD] = "waits for a child process",
        [HOST_COMPUTES] = "computes"};
    return words[MIN(activity, HOST_COMPUTES)];
}

const char *main_task_words(const struct main_task *task)
{
    const bool has_workers =
        task->activity == HOST_WAIT_RECEIVE || task->activity == HOST_WAIT_LOCK;
    if (task->task == TASK_DATA_LOADER)
        return has_workers ? "waits for the data loader's workers" : "runs the data loader itself";
    return task->function || !host_wait_is_io(task->activity) ? host_activity_words(task->activity)
           : task->activity == HOST_WAIT_READ || task->activity == HOST_WAIT_RECEIVE
               ? "reads and converts input"
               : "converts and writes output";
}
