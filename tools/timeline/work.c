/* Reads the GPU's work, and the other rows that refer to calls. */
#include "tools/timeline/reader.h"
#include "tools/trace/channels.h"

#define COPY(column) DB_COLUMN(copy, column)
#define OP(column) DB_COLUMN(comm_op, column)

const char *direction_name(enum copy_direction direction)
{
    static const char *const names[COPY_DIRECTION_COUNT] = {"HtoD", "DtoH", "DtoD", "PtoP", "HtoH"};
    return names[direction];
}

/* Pinned memory is mapped on all devices. Until work_join has ended, `call` holds an id. */
static void add_wait_of_free(struct timeline *timeline, const struct call *call,
                             const struct allocation_row *row)
{
    const struct sync sync = {
        .call = (uint32_t)row->call,
        .stream = -1,
        .kind = SYNC_DEVICE,
        .device = call_is(call, FN_HOST_MEMORY) ? DEVICE_ALL : device_or_unknown(row->device)};
    g_array_append_val(timeline->syncs, sync);
}

static void read_allocations(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    g_autoptr(GHashTable) makers = g_hash_table_new(NULL, NULL); /* calls, by address */
    DB_EACH (reader->db, allocation, row, reader->base) {
        struct call *call = timeline_call(timeline, calls_find(reader, row.call));
        const struct call *maker = g_hash_table_lookup(makers, AS_POINTER(row.address));
        timeline->has_managed_memory |= row.kind == MEMORY_MANAGED;
        if (!call || call->kind == CALL_MPI)
            continue;
        bool is_for_arguments =
            row.is_free ? maker && maker->kind == CALL_LAUNCH : row.bytes < ARGUMENT_BLOCK_BYTES;
        call->kind = call->directive == DIRECTIVE_COMPUTE && is_for_arguments ? CALL_LAUNCH
                                                                              : CALL_ALLOCATION;
        if (row.is_free && !call_is(call, FN_ASYNC | FN_MAPS))
            add_wait_of_free(timeline, call, &row);
        if (row.is_free)
            g_array_append_val(timeline->frees,
                               ((struct allocation){call, maker ? maker->site : NULL}));
        else
            g_hash_table_insert(makers, AS_POINTER(row.address), call);
    }
}

/* Makes work of a row of kernel, copy or memset. Without valid times it has no length. Until
 * work_join has run, `node` holds the id of its call. */
#define WORK_OF(row, work_kind)                                                                \
    ((struct work){.start = (row).start_ns,                                                    \
                   .end = (row).start_ns + (times_are_valid((row).start_ns, (row).duration_ns) \
                                                ? (row).duration_ns                            \
                                                : 0),                                          \
                   .node = (uint32_t)(row).call,                                               \
                   .device = (int16_t)(row).device,                                            \
                   .stream = (int)(row).stream,                                                \
                   .kind = (work_kind),                                                        \
                   .is_in_graph = (row).graph_node != 0})

static void read_kernels(struct timeline *timeline, struct db *db)
{
    g_autoptr(Lookup) lookup = lookup_new(db, timeline->process);
    DB_EACH (db, kernel, row, timeline->process->base) {
        struct work work = WORK_OF(row, WORK_KERNEL);
        if (!(work.shape = lookup_shape(lookup, row.shape)))
            continue;
        if (kernel_is_communication(work.shape->short_name))
            work.kind = WORK_COMMUNICATION;
        g_array_append_val(timeline->work, work);
    }
    array_order(timeline->work, by_int64);
}

static const struct copy *share_copy(struct timeline *timeline, struct copy copy)
{
    struct shared_copy *shared = groups_get(
        &timeline->copies, (struct group_key){AS_POINTER(copy.source), AS_POINTER(copy.destination),
                                              copy.bytes, (int64_t)copy.hash});
    shared->copy = copy;
    return &shared->copy;
}

static int16_t peer_of(const struct copy_row *row)
{
    const int64_t other = row->source_device == row->device        ? row->destination_device
                          : row->destination_device == row->device ? row->source_device
                                                                   : DB_NULL;
    return (int16_t)(device_or_unknown(other) == DEVICE_UNKNOWN ? DEVICE_ALL : other);
}

static void read_copies(struct timeline *timeline, struct db *db)
{
    const int64_t base = timeline->process->base;
    const guint sorted = timeline->work->len;
    const bool has_several_devices = DB_COUNT(db, device, base) > 1;
    DB_EACH (db, copy, row, base,
             .columns =
                 COPY(call) | COPY(device) | COPY(stream) | COPY(start_ns) | COPY(duration_ns) |
                 COPY(graph_node) | COPY(bytes) | COPY(direction) | COPY(source_kind) |
                 COPY(destination_kind) |
                 (has_several_devices ? COPY(source_device) | COPY(destination_device) : 0)) {
        struct work work = WORK_OF(row, WORK_COPY);
        work.direction = (uint8_t)CLAMP(row.direction, 0, COPY_HTOH);
        work.peer = has_several_devices ? peer_of(&row) : DEVICE_ALL;
        work.is_pageable =
            row.source_kind == MEMORY_PAGEABLE || row.destination_kind == MEMORY_PAGEABLE;
        work.bytes = CLAMP(row.bytes, 0, EVENT_BYTES_MAX);
        g_array_append_val(timeline->work, work);
    }
    array_merge(timeline->work, sorted, by_int64);
}

static void join_copies(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    const bool is_hashed = DB_ANY(reader->db, copy_hash, reader->base);
    EACH (struct work, work, timeline->work) {
        if (work->kind != WORK_COPY)
            continue;
        const struct copy_addresses call = calls_find_addresses(reader, work->node);
        struct copy_hash_row hash = {0};
        if (is_hashed)
            DB_GET(reader->db, copy_hash, reader->base | work->node, &hash);
        work->copy = share_copy(timeline, (struct copy){work->bytes, call.source, call.destination,
                                                        db_or(hash.hash, 0)});
        timeline->has_hashes |= work->copy->hash != 0;
    }
}

static void read_messages(struct timeline *timeline, struct db *db)
{
    DB_EACH (db, comm_op, row, timeline->process->base,
             .columns = CHANNEL_COLUMNS | OP(post_call) | OP(done_call) | OP(bytes) | OP(buffer)) {
        struct message message = {.post = (uint32_t)row.post_call,
                                  .done = (uint32_t)row.done_call,
                                  .comm = db_or(row.comm, COMM_NONE),
                                  .bytes = CLAMP(row.bytes, 0, EVENT_BYTES_MAX),
                                  .kind = row.kind,
                                  .domain = row.domain,
                                  .buffer = row.kind == POST_COLLECTIVE ? row.ordinal : row.buffer,
                                  .peer = (int)db_or(row.peer, -1),
                                  .tag = (int)row.tag};
        if ((uint64_t)row.kind <= POST_COLLECTIVE && (uint64_t)row.domain < DOMAIN_COUNT)
            g_array_append_val(timeline->messages, message);
    }
}

void work_read(struct timeline *timeline, struct db *db)
{
    read_kernels(timeline, db);
    const guint sorted = timeline->work->len;
    DB_EACH (db, memset, row, timeline->process->base)
        g_array_append_vals(timeline->work, &WORK_OF(row, WORK_MEMSET), 1);
    array_merge(timeline->work, sorted, by_int64);
    read_copies(timeline, db);
    DB_EACH (db, synchronization, row, timeline->process->base) {
        struct sync sync = {row.event,
                            (uint32_t)row.call,
                            (int)db_or(row.stream, -1),
                            row.kind,
                            device_or_unknown(row.device),
                            green_context_of(row.green_context)};
        g_array_append_val(timeline->syncs, sync);
    }
    read_messages(timeline, db);
}

/* Finds the work's call. Returns false for work without valid times, and marks its call as
 * doubtful. */
static bool join_work(struct reader *reader, struct work *work)
{
    struct call *call = work->call =
        timeline_call(reader->timeline, calls_find(reader, work->node));
    bool is_timed =
        work->end > work->start &&
        work->start >= earliest_start(reader->timeline->process, call ? call->start : 0);
    work->node = 0;
    if (!call && process_is_always_on(reader->timeline->process))
        return false; /* it was launched outside the sampled steps */
    reader->timeline->untimed += !is_timed && work->start > 0;
    if (!call)
        return is_timed;
    call->has_work |= is_timed;
    call->is_doubtful |= !is_timed;
    if (work->kind == WORK_COPY && call->kind == CALL_COPY && work->direction == COPY_HTOD &&
        call->directive == DIRECTIVE_COMPUTE && work->copy->bytes < ARGUMENT_BLOCK_BYTES)
        call->kind = CALL_LAUNCH;
    return is_timed;
}

static int by_call(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct sync *)a)->call, ((const struct sync *)b)->call);
}

void work_join(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    guint kept = 0;
    join_copies(reader);
    read_allocations(reader);
    EACH (struct work, work, timeline->work)
        if (join_work(reader, work))
            g_array_index(timeline->work, struct work, kept++) = *work;
    g_array_set_size(timeline->work, kept);
    EACH (struct sync, sync, timeline->syncs)
        sync->call = calls_find(reader, sync->call) - 1; /* without a call it sorts last */
    array_order(timeline->syncs, by_call);
    kept = 0;
    EACH (struct message, message, timeline->messages) {
        message->post = calls_find(reader, message->post);
        message->done = calls_find(reader, message->done);
        if (message->post || !process_is_always_on(timeline->process))
            g_array_index(timeline->messages, struct message, kept++) = *message;
    }
    g_array_set_size(timeline->messages, kept);
}
