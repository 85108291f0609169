/* Spreads work over the cores. Where no thread can be had, the caller's does it all. */
#ifndef WARPTRACE_BASE_TASK_H
#define WARPTRACE_BASE_TASK_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define THREADS_VARIABLE "WARPTRACE_THREADS"
#define THREADS_MAX 128

/* The cores that this process may use, unless the variable says otherwise. */
guint task_threads(void);

/* Runs a function beside the caller. NULL if it has run already. */
GThread *task_start(GThreadFunc run, void *argument);
void task_finish(GThread *thread);

/* Items are made side by side, and then pass through stages. Each stage sees the items one at a
 * time and in their order, so what it builds does not depend on the number of threads. The first
 * stage has an item before the others, which may then have it all at once. */
struct pipeline {
    void *state;
    guint items, stages;
    guint threads; /* 0 for task_threads */
    void *(*make)(void *state, guint item);
    bool (*pass)(void *state, void *made, guint stage); /* false to make no further items */
    void (*drop)(void *state, void *made);              /* or NULL */

    /* Optional. An item waits while it would take those under way beyond this. */
    int64_t (*bytes)(void *state, guint item);
    int64_t bytes_most;
};

void pipeline_run(const struct pipeline *pipeline);

#endif
