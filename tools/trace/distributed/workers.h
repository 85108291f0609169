/* Under mpirun, rank 0 opens the trace and runs the command. The other ranks are *workers*, which
 * do tasks for it. Rank 0 either asks any free worker about one process, or starts a task on a team
 * of them. */
#ifndef WARPTRACE_TRACE_DISTRIBUTED_WORKERS_H
#define WARPTRACE_TRACE_DISTRIBUTED_WORKERS_H

#include "tools/trace/distributed/team.h"

struct worker_task {
    /* Sends what a worker must know for all processes. A worker passes NULL, and gets a state. */
    void *(*wire_state)(struct wire *wire, void *state);
    void (*free_state)(void *state);

    /* For workers_ask: does the process with this index. Returns false if it cannot. */
    bool (*work)(void *state, guint index, struct wire *reply);

    /* For workers_start: does this rank's part in the team, to the end. */
    void (*take_part)(void *state, struct team team);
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

/* Starts the task on the first workers, which form a team of `size` ranks with this one. */
struct team workers_start(const struct worker_task *task, void *state, guint size);

/* On a worker's host, the same path may name another file, or none. */
bool worker_sees(const struct process *process);

#endif
