/* Notes how the process ends, and where.
 *
 * A thread that dies may be in a signal handler, or inside malloc. So it only puts the facts
 * into the tail and its return addresses aside, and the log's thread makes records of them. */
#ifndef WARPTRACE_CORE_SIGNALS_CRASH_RECORD_H
#define WARPTRACE_CORE_SIGNALS_CRASH_RECORD_H

#include <stdbool.h>

#include "libtrace/format/records.h"

/* Call it when the recording has opened. */
void last_words_watch_exit(void);

/* Notes an orderly exit, unless an ending is noted already. */
void last_words_at_exit(int status);

/* For _exit. False if that seems to come from a crash handler. */
bool last_words_at_sudden_exit(int status);

/* The process will be gone at once, and its stack may be ruined. Returns when the log has the
 * ending, or after two seconds. It takes over SIGSEGV and SIGBUS. `context` is that of a signal
 * handler, or NULL for the caller's own place. */
void last_words_at_death(struct ending_record ending, const void *context);

/* Holds back a thread that would exit while another one dies, and so change the exit status. */
void last_words_await_death(void);

/* For the log's thread. `flush` copies the records so far to the log. It may
 * hang on a lock that the dying thread holds, so the log should have the tail's ending first. */
void last_words_record(void (*flush)(void));

void last_words_forget(void); /* in a forked child */

#endif
