/* Runs a function on a second core, or at once where no thread can be had. */
#ifndef WARPTRACE_TASK_H
#define WARPTRACE_TASK_H

#include <glib.h>

/* NULL if the function has run already. */
static inline GThread *task_start(GThreadFunc run, void *argument)
{
    GThread *thread = g_thread_try_new("task", run, argument, NULL);
    if (!thread)
        run(argument);
    return thread;
}

static inline void task_finish(GThread *thread)
{
    if (thread)
        g_thread_join(thread);
}

#endif
