/* Gives each thread that asks a place in the tail's header for records that it is still updating.
 * recorder.h has what probes call. */
#ifndef WARPTRACE_CORE_SPOOL_LIVE_RECORDS_H
#define WARPTRACE_CORE_SPOOL_LIVE_RECORDS_H

/* Frees the calling thread's place when it ends. */
void drafts_release(void);

/* Lets go of the parent's place in a forked child. */
void drafts_forget(void);

#endif
