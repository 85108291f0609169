/* What handoffs.c and queued_work.c share, to give a worker's events the frames of a caller. */
#ifndef WARPTRACE_IMPORT_JOINER_H
#define WARPTRACE_IMPORT_JOINER_H

#include "tools/db/stacks.h"
#include "tools/import/forward_lines.h"
#include "tools/import/writer.h"

/* What a stack shows of one kind of hand-off. */
struct role {
    bool is_worker;    /* and has no line of the user's */
    guint first_outer; /* in a caller, the depth of the frame that calls the framework; else 0 */
    bool has_call, downloads, uploads;
    const char *file; /* of the innermost line of the user's, or NULL */
    int line;
};

struct joiner {
    struct writer *writer;
    const struct handoff *handoff;
    struct stack_reader *reader;
    struct forward_lines *forward_lines;
    GHashTable *roles;      /* struct role, by stack */
    GHashTable *last_times; /* by thread */
    GHashTable *joined;     /* stacks, by the hash of a worker's stack and a caller's */
};

static inline struct role *role_of(const struct joiner *joiner, int64_t stack)
{
    return table_entry(joiner->roles, stack, sizeof(struct role));
}

struct event {
    int64_t time, thread, stack, id;
    bool is_call, is_pause;
};

/* The query sorts all rows before it gives the first, so they may be changed meanwhile. */
sqlite3_stmt *events_in_order(struct db *db);
bool next_event(struct db *db, sqlite3_stmt *events, struct event *event);

/* Gives a worker's event the frames of the stack `caller`, which may be 0. */
void join_event(struct joiner *joiner, const struct event *event, int64_t caller);

/* Returns the stack of the only thread in a table of stacks by thread, or 0. */
int64_t only_stack(GHashTable *stacks);

/* queued_work.c */
void join_queued(struct joiner *joiner);

#endif
