/* The session is the recording of one process. It is configured when the preload starts, opened by
 * the first record, and closed at exit. A forked child starts a session of its own. */
#ifndef WARPTRACE_CORE_SESSION_SESSION_H
#define WARPTRACE_CORE_SESSION_SESSION_H

#include <stdbool.h>

#include "libtrace/format/recording_options.h"

/* Reads the settings, and exports what child processes need. Creates no file. Only the first call
 * has an effect. */
void session_configure(void);

/* Sets an environment variable. Only for use while the library loads. */
void session_export(const char *variable, const char *value);

/* Call it after the constructors of the libraries, and before those of the program. */
void session_program_starts(void);

/* Opens the spool if need be. False if this process does not record, or no longer does. */
bool session_open(void);

enum pass session_pass(void);

/* Another tool has taken the probe's variable. The spool gets a note about it when it opens. */
void session_note_displaced(enum probe probe);

/* True if the spool is open and belongs to this process, and not to its parent. */
bool session_is_ours(void);

/* Ends the log and imports it, while the program continues. Returns false if no log was open. */
bool session_close(void);

/* Ends the log and imports it, for a process that exits. `is_last_act` means that no other exit
 * handler follows. Then it usually does not return: see importer_start_at_exit. */
void session_exit(int status, bool is_last_act);

#endif
