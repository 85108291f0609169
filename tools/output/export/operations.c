#include "tools/output/export/operations.h"

#include "tools/base/progress.h"
#include "tools/import/containers.h"
#include "tools/trace/channels.h"

struct end {
    uint32_t tag;
    uint32_t row; /* counts the operations of its process, from 0 */
    int64_t posted, comm;
    uint32_t process; /* an index */
    uint16_t is_shown, collective;
};

static bool is_shown(struct db *db, const struct process *process, struct process_filter *filter,
                     int64_t id, struct api_call_row *call)
{
    return DB_GET(db, api_call, id, call) && time_is_valid(process, call->start_ns) &&
           call->inside_ns == DB_NULL && filter_shows_call(filter, call);
}

static void mark(struct operations *operations, const struct end *end)
{
    g_array_index((GArray *)operations->matched->pdata[end->process], uint8_t, end->row) =
        1 + end->collective;
    operations->left_out--;
}

static void take_message(void *state, const struct matched_message *message)
{
    struct operations *operations = state;
    const struct end *send = message->send;
    const struct end *receive = message->receive;
    if (!send->is_shown || !receive->is_shown)
        return;
    mark(operations, send);
    mark(operations, receive);
    operations->messages++;
}

static void take_collective(void *state, GArray *ends)
{
    struct operations *operations = state;
    const struct end *all = (const struct end *)(void *)ends->data;
    GHashTable *members = TABLE_GET(operations->members, all->comm);
    guint shown = 0;
    for (guint i = 0; i < ends->len; i++)
        shown += all[i].is_shown;
    if (shown != ends->len ||
        shown != (all->comm == COMM_WORLD ? (guint)run_leader(operations->run)->world_size
                  : members               ? g_hash_table_size(members)
                                          : 0))
        return;
    for (guint i = 0; i < ends->len; i++)
        mark(operations, &all[i]);
    operations->collectives++;
}

static void add_member(struct operations *operations, int64_t comm, int64_t rank)
{
    if (comm == COMM_WORLD || rank < 0 || rank >= run_leader(operations->run)->world_size)
        return;
    GHashTable *members = TABLE_GET(operations->members, comm);
    if (!members)
        TABLE_SET(operations->members, comm, members = g_hash_table_new(NULL, NULL));
    g_hash_table_add(members, AS_POINTER(rank));
}

static int by_posting(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct end *)a)->posted, ((const struct end *)b)->posted);
}

/* `known` has 1 more than each result, by the id of the function. */
static enum collective collective_of(GHashTable *known, struct db *db, int64_t id)
{
    struct function_row row;
    if (!TABLE_GET(known, id))
        TABLE_SET(known, id,
                  1 + (DB_GET(db, function, id, &row)
                           ? function_collective(function_of(DOMAIN_MPI, row.name))
                           : COLLECTIVE_OTHER));
    return (enum collective)(TABLE_NUMBER(known, id) - 1);
}

/* An intercommunicator lists only its remote group, so a process that uses one adds itself. */
static void read_process(struct operations *operations, struct channels *channels, struct db *db,
                         const struct process *process, struct process_filter *filter)
{
    struct process_ends ends = process_ends_new(process, sizeof(struct end));
    const uint32_t index = operations->matched->len;
    const int size = run_leader(operations->run)->world_size;
    GArray *matched = ARRAY_OF(uint8_t);
    g_autoptr(GHashTable) collectives = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(operations->matched, matched);
    DB_EACH (db, comm_member, member, process->base)
        if (member.domain == DOMAIN_MPI)
            add_member(operations, member.comm, member.world_rank);
    DB_EACH (db, comm_op, op, process->base) {
        struct channel_key key;
        struct api_call_row call = {0};
        struct end end = {.row = matched->len, .comm = op.comm, .process = index};
        g_array_set_size(matched, end.row + 1);
        if (op.domain != DOMAIN_MPI)
            continue;
        end.is_shown = is_shown(db, process, filter, op.post_call, &call);
        end.posted = call.start_ns;
        if (op.kind == POST_COLLECTIVE &&
            !(end.collective = collective_of(collectives, db, call.function)))
            continue;
        operations->left_out++;
        if (process->rank >= size || !channel_key_of(&op, process->rank, &key))
            continue;
        if (op.done_call != op.post_call && op.kind != POST_SEND)
            end.is_shown &= is_shown(db, process, filter, op.done_call, &call);
        add_member(operations, op.comm, process->rank);
        process_ends_add(&ends, key, op.kind, &end);
    }
    process_ends_sort(&ends, by_posting);
    channels_add(channels, &ends);
    channels_match_messages(channels, take_message, operations);
}

bool operations_match(struct operations *operations, const struct selection *selection,
                      GError **error)
{
    const struct run *run = selection->runs[PASS_TIMELINE];
    *operations = (struct operations){
        run, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .matched = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    struct channels *channels = channels_new(run);
    bool ok = true;
    progress_start("matching messages", run->processes->len);
    for (guint i = 0; ok && i < run->processes->len; i++) {
        const struct process *process = &run_leader(run)[i];
        struct db *db = db_open(process->file);
        struct process_filter *filter = process_filter_new(selection->filter, db, process);
        read_process(operations, channels, db, process, filter);
        process_filter_free(filter);
        ok = db_close(db, error);
        progress_add(1);
    }
    progress_stop();
    channels_match_collectives(channels, take_collective, operations);
    channels_free(channels);
    return ok;
}

void operations_clear(struct operations *operations)
{
    g_hash_table_unref(operations->members);
    g_ptr_array_unref(operations->matched);
}

GArray *operations_steps(const struct operations *operations, const struct event_reader *reader)
{
    const GArray *matched =
        operations->matched->pdata[reader->process - run_leader(operations->run)];
    GArray *steps = ARRAY_OF(struct operation_step);
    uint32_t rows = 0;
    DB_EACH (reader->db, comm_op, op, reader->process->base) {
        const uint8_t match = rows < matched->len ? g_array_index(matched, uint8_t, rows++) : 0;
        if (!match)
            continue;
        struct operation_step step = {
            op.post_call,
            op.comm,
            MAX(op.bytes, 0),
            .request = op.done_call == op.post_call ? 0 : rows,
            .peer = op.peer >= 0 && op.peer < run_leader(operations->run)->world_size
                        ? (int32_t)op.peer
                        : -1,
            .tag = (int32_t)op.tag,
            .kind = (uint8_t)op.kind,
            .collective = match - 1};
        g_array_append_val(steps, step);
        step.call = op.done_call;
        step.is_end = true;
        if (step.call)
            g_array_append_val(steps, step);
    }
    g_array_sort(steps, by_int64);
    return steps;
}
