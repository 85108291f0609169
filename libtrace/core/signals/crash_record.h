/* Records how and where the process ends, by a crash or by an exit.
 *
 * A crashing thread may be in a signal handler, or inside malloc. So it only writes the signal into
 * the tail and saves its return addresses. The log thread then turns them into records. */
#ifndef WARPTRACE_CORE_SIGNALS_CRASH_RECORD_H
#define WARPTRACE_CORE_SIGNALS_CRASH_RECORD_H

#include <stdbool.h>

#include "libtrace/format/records.h"

/* Call it when the recording has opened. */
void crash_record_watch_exit(void);

/* Records a normal exit, unless the end of the process is recorded already. */
void crash_record_at_exit(int status);

/* For _exit. Returns false if the call seems to come from a crash handler. */
bool crash_record_at_immediate_exit(int status);

/* For a process that is about to die, and whose stack may be corrupt. Returns when the log has the
 * record, or after two seconds. It replaces the handlers of SIGSEGV and SIGBUS. `context` is the
 * context of a signal handler, or NULL to take the caller's own stack. */
void crash_record_at_crash(struct ending_record ending, const void *context);

/* Delays the caller while another thread crashes. An exit at that moment would change the exit
 * status. */
void crash_record_wait_if_crashing(void);

/* For the log thread. `flush` copies all records so far to the log. This function may hang on a
 * lock that the crashing thread holds, so copy the tail's ending record to the log before calling
 * it. */
void crash_record_write(void (*flush)(void));

void crash_record_reset_in_child(void); /* in a forked child */

#endif
