/* Hands a log to the importer, a process of its own that the program cannot see. If the import
 * fails or cannot start, the log stays, and the next warptrace command imports it.
 *
 * Nothing here calls malloc on its way to an import: exit may have been called by a signal handler
 * that interrupted malloc. */
#ifndef WARPTRACE_CORE_IMPORT_IMPORTER_H
#define WARPTRACE_CORE_IMPORT_IMPORTER_H

#include <stdbool.h>

/* Call it when the library loads. */
void handover_configure(void);

/* The last act of a process that exits, with all signals blocked. It starts the importer, and turns
 * this process into the waiter, which exits with `status`. The importer first calls `finish_log` in
 * this process's memory, when all of its threads are gone, and goes on if that returns true.
 *
 * Returns false if nothing was done, because the process is confined or under another tool. Returns
 * true if the importer has started, but the waiter could not. */
bool handover_at_exit(const char *log_path, int status, bool (*finish_log)(void));

/* Imports a finished log. `is_exiting` if no code of the program is to run again. */
void handover_import(const char *log_path, bool is_exiting);

#endif
