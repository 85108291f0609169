/* Sums up what the host does between two calls: it computes, reads and writes, loads data or waits.
 */
#ifndef WARPTRACE_ANALYSES_COMMON_HOST_TASKS_H
#define WARPTRACE_ANALYSES_COMMON_HOST_TASKS_H

#include "tools/timeline/timeline.h"

enum host_task {
    TASK_COMPUTING,
    TASK_IO,
    TASK_DATA_LOADER, /* whatever a framework's data loader does */
    TASK_WAITING,     /* for a thread, a process or the end of a sleep */
    TASK_COUNT
};

static inline enum host_task task_of(unsigned activity, bool is_in_data_loader)
{
    return is_in_data_loader           ? TASK_DATA_LOADER
           : activity == HOST_COMPUTES ? TASK_COMPUTING
           : host_wait_is_io(activity) ? TASK_IO
                                       : TASK_WAITING;
}

struct host_tasks { /* A zeroed struct is empty. */
    struct groups parts;
    int64_t cpu_ns, wait_ns;
    int64_t stackless_ns; /* of `cpu_ns`, in samples that have no frame of the user's */
    bool shares_core; /* its samples are few, but spread over the whole time; the owner sets this */
};

void host_tasks_add_sample(struct host_tasks *tasks, const struct host_sample *sample);
void host_tasks_add_wait(struct host_tasks *tasks, const struct host_wait *wait);
void host_tasks_wire(struct wire *wire, struct host_tasks *tasks); /* adds to the reader's */
void host_tasks_clear(struct host_tasks *tasks);

/* The sampler takes no stack where libc might hold the loader's lock, and printf often looks like
 * that. So the samples with a stack stand for those without. Returns the weight of a sample. */
double host_tasks_weight(const struct host_tasks *tasks, const struct site *site);

/* The task with the most time, apart from computing. Its share is 0 if there is none. */
struct main_task {
    enum host_task task;
    double share;
    unsigned activity;       /* with the most time in the task; see struct host_sample */
    const char *function;    /* of libc, in which most of that time is spent; or NULL */
    const struct site *site; /* of most of that time */
};

/* `ns` is the whole time between the calls. The first function returns the time that passes for
 * each nanosecond of a sample's CPU time. */
double host_tasks_cpu_factor(const struct host_tasks *tasks, int64_t ns);
struct main_task host_tasks_main(const struct host_tasks *tasks, int64_t ns);

/* "writes a file" */
const char *main_task_words(const struct main_task *task);

/* "waits for a lock or another thread" */
const char *host_activity_words(unsigned activity);

#endif
