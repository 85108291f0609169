/* Waits for an importer. Both the preload and await-import use this. */
#ifndef WARPTRACE_CORE_IMPORT_SUPERVISION_H
#define WARPTRACE_CORE_IMPORT_SUPERVISION_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#define WAITER_PATH "warptrace/await-import"
#define PROGRAM_GONE_SIGNAL SIGUSR1 /* from the waiter to the importer */

#define IMPORT_FAILURE \
    "could not import %s here; it is kept, and any warptrace command on the trace will import it"

/* Waits for the importer, which must be a child of this process. All signals must be blocked.
 * SIGTERM, SIGINT, SIGHUP and SIGQUIT are forwarded as SIGTERM. The importer is killed if it takes
 * too long. Returns true if the log was imported. */
bool supervision_await(pid_t importer, const char *log_path);

#endif
