/* What `record` and `doctor` need to run a program under the preload, and to sum up its trace. */
#ifndef WARPTRACE_CMD_RECORDING_H
#define WARPTRACE_CMD_RECORDING_H

#include <sys/types.h>

#include "tools/cmd/command.h"

/* `doctor` sets this variable for `record`, which then prints only what went wrong. */
#define SELF_TEST_VARIABLE "_WARPTRACE_IS_TRIAL"

/* launch.c */

/* A copy of the environment in which programs load the preload. NULL if that is not installed. */
char **launch_environment(GError **error);

/* Changes an environment so that all is recorded, into `trace`. Only the settings that say where
 * things are on this machine stay. Takes over `environment`. */
char **launch_with_defaults(char **environment, const char *trace);

/* Removes the directory of a trace that we have made for ourselves. */
void launch_remove_trace(const char *trace);

/* Adds a warning for each WARPTRACE_* variable that is not a setting. */
void launch_check_variables(GArray *warnings);

/* calibration.c */

/* Measures the first visible GPU, unless the user's cache has its values. A failure is silent,
 * since the trace then says that it has none. */
void calibration_prepare(bool is_one_of_many);

/* Measures a GPU now. Returns the main figures in words, interned, or NULL. */
const char *calibration_renew(int device, GError **error);

/* child.c runs a program in our place: it gets our signals, and we end as it did. */

struct child {
    pid_t pid;
    int status;     /* as from waitpid */
    int exec_error; /* errno, if the program could not be started */
};

struct child child_run(char **arguments, char **environment);

/* Returns the child's exit status, or dies by the signal that killed it. As in a shell, a program
 * that was not found gives 127, and one that could not be run gives 126. */
int child_pass_on(const struct child *child);

/* Calls a function in a new process, so that a crash in it cannot change our exit status. That
 * process gets our signals. False if the function did not return. */
bool child_call(void (*function)(void *data), void *data);

/* counts.c */

enum count_kind {
    COUNT_KERNELS,
    COUNT_COPIES,
    COUNT_CUDA_CALLS,
    COUNT_ACC_EVENTS,
    COUNT_MPI_CALLS,
    COUNT_NVTX_EVENTS,
    COUNT_MEASURED_LAUNCHES,
    COUNT_OUT_OF_BOUNDS,
    COUNT_KINDS
};

/* Counts the events of a run. Returns the counts in words, interned, or NULL if all are 0. */
const char *counts_read(const struct run *run, int64_t counts[COUNT_KINDS]);

/* empty.c */

/* The likeliest reason why a command recorded nothing, with its remedy. Interned. */
const char *empty_reason(char **command);

/* self_test.c records a tiny run of the bundled solver. */

struct self_test {
    const char *backend;
    enum pass pass;
    char **launcher;     /* or NULL */
    bool records_inside; /* `warptrace record` follows the launcher, which then has no preload */

    /* The results: */
    int64_t counts[COUNT_KINDS];
    int runs, processes, hosts, world_size;
    int64_t clock_error; /* the largest in nanoseconds, or -1 if one is unknown */
    const char *problem; /* the first line on stderr, interned, or NULL */
};

/* With a launcher, the trace goes under the current directory, which the other hosts must see. */
void self_test_run(struct self_test *test);

#endif
