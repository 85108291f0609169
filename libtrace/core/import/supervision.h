/* What the preload and the waiter share to look after an importer. */
#ifndef WARPTRACE_CORE_IMPORT_SUPERVISION_H
#define WARPTRACE_CORE_IMPORT_SUPERVISION_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#define WAITER_PATH "warptrace/await-import"
#define PROGRAM_GONE_SIGNAL SIGUSR1 /* from the waiter to the importer */

#define IMPORT_FAILURE \
    "could not import %s here; it is kept, and any warptrace command on the trace will import it"

/* Waits for the importer, a child that has the log in hand. All signals must be blocked. SIGTERM,
 * SIGINT, SIGHUP and SIGQUIT are passed on, and the importer is killed if it takes too long. True
 * if it has succeeded. */
bool supervision_await(pid_t importer, const char *log_path);

#endif
