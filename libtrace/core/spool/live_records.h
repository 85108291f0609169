/* Gives a thread a slot in the tail's header for its *live records*, which it is still updating.
 * Probes use the functions in recorder.h.
 *
 * A thread claims a slot with a compare-and-swap, and is then its only writer. It stores the length
 * after the data. The log thread copies the slots without a lock, so a copy may mix two versions of
 * a record's counters. */
#ifndef WARPTRACE_CORE_SPOOL_LIVE_RECORDS_H
#define WARPTRACE_CORE_SPOOL_LIVE_RECORDS_H

/* Frees the calling thread's slot when the thread ends. */
void live_records_release(void);

/* A forked child must not write to its parent's slot. */
void live_records_reset_in_child(void);

#endif
