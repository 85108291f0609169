/* Runs a program in our place: it gets our signals, and we end as it did. */
#ifndef WARPTRACE_CMD_CHILD_H
#define WARPTRACE_CMD_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int status;     /* as from waitpid */
    int exec_error; /* errno, if the program could not be started */
};

struct child child_run(char **arguments, char **environment);

/* Returns the child's exit status, or dies by the signal that killed it. As in a shell, a program
 * that was not found gives 127, and one that could not be run 126. */
int child_pass_on(const struct child *child);

/* Calls a function in a process of its own, which gets our signals, so that its death cannot change
 * how we end. False if it did not return. */
bool child_call(void (*function)(void *data), void *data);

#endif
