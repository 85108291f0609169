/* The life of one process's recording: configured at load, opened by the first record, and
 * closed at exit. A forked child starts a recording of its own. */
#ifndef WARPTRACE_CORE_SESSION_SESSION_H
#define WARPTRACE_CORE_SESSION_SESSION_H

#include <stdbool.h>

#include "libtrace/format/choices.h"

/* Reads the settings and hands them on to child processes. Touches no file. Repeatable. */
void session_configure(void);

/* Sets an environment variable. Only for use while the library loads. */
void session_export(const char *variable, const char *value);

/* The libraries have run their constructors, and the program's own come next. */
void session_program_starts(void);

/* Opens the spool if need be. False if this process does not record, or no longer does. */
bool session_open(void);

enum pass session_pass(void);

/* Another tool has taken the probe's variable. The spool gets a note about it when it opens. */
void session_note_displaced(enum probe probe);

/* True if this very process has an open spool. */
bool session_is_ours(void);

/* Ends the log and has it imported, while the program goes on. False if there was none. */
bool session_close(void);

/* The same for a process that exits. If no exit handler can follow, `is_last_act`, it does not
 * return as a rule: see handover.h. */
void session_exit(int status, bool is_last_act);

#endif
