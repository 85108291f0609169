/* Under mpirun, the ranks share the work on a run's processes. Rank 0 opens the trace, and asks the
 * other ranks (the *workers*) to do a task for one process at a time. It does the task itself if no
 * worker is free or can do it. So the results are the same as without mpirun. */
#ifndef WARPTRACE_TRACE_DISTRIBUTED_WORKERS_H
#define WARPTRACE_TRACE_DISTRIBUTED_WORKERS_H

#include "tools/trace/distributed/wire.h"

struct worker_task {
    /* Sends what a worker must know for all processes. A worker passes NULL, and gets a state. */
    void *(*wire_state)(struct wire *wire, void *state);
    void (*free_state)(void *state);

    /* Runs on a worker, for the process with this index. Returns false if it cannot. */
    bool (*work)(void *state, guint index, struct wire *reply);
};

/* `tasks` lists all tasks, and ends with NULL. Returns true on the one rank that must run the
 * command, and then call workers_leave. On the other ranks it returns false, after they have served
 * rank 0. */
bool workers_join(const struct worker_task *const *tasks);
void workers_leave(void);

guint workers_count(void);

/* The threads that a pipeline needs to keep all workers and this process busy. */
guint workers_threads(void);

/* Sets the task that the next calls of workers_ask are about. */
void workers_begin(const struct worker_task *task, void *state);

/* Returns false if the caller must do the task itself. Any thread may call this. */
bool workers_ask(guint index, struct wire *reply);

/* On a worker's host, the same path may name another file, or none. */
bool worker_sees(const struct process *process);

#endif
