/* The parts of the diagnosis that make findings and tell the story. faults.c runs them. */
#ifndef WARPTRACE_ANALYSES_DEBUG_PARTS_H
#define WARPTRACE_ANALYSES_DEBUG_PARTS_H

#include "tools/analyses/debug/blocking.h"
#include "tools/analyses/debug/pending_messages.h"

/* deadlock.c. Returns the ranks in deadlocks, without those that only wait behind them, or NULL. */
GPtrArray *deadlocks_tell(const struct blocking *blocking, struct analysis_results *results);

/* leftovers.c: messages that are never received, and requests that are never completed */
bool leftovers_tell(const struct mail *mail, const struct blocking *blocking,
                    struct analysis_results *results, GError **error);

/* failures.c: CUDA calls that failed. The groups are the part's own, and its `tell` clears them. */
struct groups failures_new(void);
void failures_read(struct groups *failures, const struct standing *standing,
                   struct reading *reading);
void failures_tell(struct groups *failures, const struct job *job,
                   struct analysis_results *results);

/* leaks.c, likewise */
struct groups leaks_new(void);
void leaks_read(struct groups *leaks, const struct standing *standing, struct reading *reading);

/* With `in_depth` it adds a table and notes. */
void leaks_tell(struct groups *leaks, const struct job *job, bool in_depth,
                struct analysis_results *results);

/* strays.c, likewise */
struct groups strays_new(void);
void strays_read(struct groups *strays, const struct standing *standing, struct reading *reading);
void strays_tell(struct groups *strays, const struct job *job, struct analysis_results *results);

/* story.c: how the job ended and what holds it up, in the document's opening and fields. Returns
 * the ranks that are to blame, which may be none. */
GPtrArray *story_tell(const struct blocking *blocking, GPtrArray *deadlocked, bool stands_apart,
                      struct analysis_results *results);

/* deaths.c: "killed by SIGSEGV at address 0x8", "exited with status 3". Interned. */
const char *story_fate(const struct standing *standing);

/* roll_call.c: where each rank stands, those to blame first */
void roll_call_tell(const struct blocking *blocking, const GPtrArray *blamed,
                    struct analysis_results *results);

/* standings_table.c. `groups` holds sets of standings. The result is valid until the next table. */
struct table *standings_table(const struct blocking *blocking, const GPtrArray *groups,
                              struct document *document);

#endif
