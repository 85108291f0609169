/* Finds the caller of work that a framework has queued for its own threads. That caller does not
 * wait, so the order of the user's calls must show it. A first pass learns what follows each call.
 */
#include "tools/import/joiner.h"

#define INPUTS_MAX 100000 /* events of workers that wait for one call; later ones get no line */

/* What the user's threads do after the calls that have one stack. */
struct sequel {
    int64_t request; /* a stack inside a function that queues work, or 0 */
    bool has_several_lines;
};

/* Keeps the stack of each thread's latest call with a line. Returns true for such a call. */
static bool note_call(const struct joiner *joiner, GHashTable *latest, const struct event *event)
{
    const bool has_line = event->is_call && role_of(joiner, event->stack)->file;
    if (event->is_pause)
        g_hash_table_remove_all(latest);
    else if (has_line)
        TABLE_SET(latest, event->thread, event->stack);
    return has_line;
}

static void find_sequels(struct joiner *joiner, GHashTable *sequels)
{
    struct db *db = joiner->writer->db;
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    sqlite3_stmt *events = events_in_order(db);
    for (struct event event; next_event(db, events, &event);) {
        note_call(joiner, latest, &event);
        const struct role *role = role_of(joiner, event.stack);
        const int64_t call = TABLE_NUMBER(latest, event.thread);
        if (!role->first_outer || !call)
            continue;
        struct sequel *sequel = table_entry(sequels, call, sizeof *sequel);
        const struct role *other = role_of(joiner, sequel->request);
        sequel->has_several_lines |=
            sequel->request && (other->file != role->file || other->line != role->line);
        sequel->request = event.stack;
    }
}

void join_queued(struct joiner *joiner)
{
    g_autoptr(GHashTable) sequels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct db *db = joiner->writer->db;
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) inputs = ARRAY_OF(struct event); /* of the next call */
    find_sequels(joiner, sequels);
    sqlite3_stmt *events = events_in_order(db);
    for (struct event event; next_event(db, events, &event);) {
        const bool has_line = note_call(joiner, latest, &event);
        const int64_t call = only_stack(latest);
        for (guint i = 0; has_line && call && i < inputs->len; i++)
            join_event(joiner, &g_array_index(inputs, struct event, i), call);
        if (has_line || event.is_pause)
            g_array_set_size(inputs, 0);
        const struct role *role = role_of(joiner, event.stack);
        if (!role->is_worker)
            continue;
        const struct sequel *sequel = TABLE_GET(sequels, call);
        if (sequel && (role_of(joiner, sequel->request)->uploads ? role->downloads : role->uploads))
            sequel = NULL; /* That request is for the other direction. */
        if (sequel && !sequel->has_several_lines)
            join_event(joiner, &event, sequel->request);
        else if (!sequel && !role->downloads && inputs->len < INPUTS_MAX)
            g_array_append_val(inputs, event);
    }
}
