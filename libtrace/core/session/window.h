/* Decides what is recorded: which probes and ranks, and when. recorder.h has what probes call. */
#ifndef WARPTRACE_CORE_SESSION_WINDOW_H
#define WARPTRACE_CORE_SESSION_WINDOW_H

#include "libtrace/format/choices.h"
#include "libtrace/format/spool.h"

/* `choices` must stay valid. A delay counts from `start`. */
void window_configure(const struct choices *choices, enum pass pass, int64_t start);

/* False if the launcher's rank for this process is not among the chosen ones. */
bool window_has_rank(void);

/* Closes the window for good, and keeps further probes from starting. */
void window_shut(void);

/* Frees the lock in a forked child. */
void window_forget(void);

/* Tells a new spool if the window is closed. */
void window_introduce(int64_t start);

#endif
