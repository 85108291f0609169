/* Runs work on several cores. If no thread can be started, the calling thread does all the work. */
#ifndef WARPTRACE_BASE_TASK_H
#define WARPTRACE_BASE_TASK_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define THREADS_VARIABLE "WARPTRACE_THREADS"
#define THREADS_MAX 128

/* The number of cores that this process may use, or the number in THREADS_VARIABLE. */
guint task_threads(void);

/* Runs a function on a new thread. Returns NULL if the calling thread had to run it. */
GThread *task_start(GThreadFunc run, void *argument);
void task_finish(GThread *thread);

/* Items are made in parallel, and then pass through stages. Each stage sees the items one at a time
 * and in their order, so its result does not depend on the number of threads. An item passes the
 * first stage before any other. The other stages may then have it at the same time. */
struct pipeline {
    void *state;
    guint items, stages;
    guint threads; /* 0 for task_threads */
    void *(*make)(void *state, guint item);
    bool (*pass)(void *state, void *made, guint stage); /* false to make no further items */
    void (*drop)(void *state, void *made);              /* or NULL */

    /* The memory that each item takes, or NULL. An item waits while it would bring the items in
     * flight above `bytes_max`. */
    const int64_t *bytes;
    int64_t bytes_max;
};

void pipeline_run(const struct pipeline *pipeline);

#endif
