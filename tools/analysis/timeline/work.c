/* Reads the GPU's work, and the other rows that refer to calls. */
#include "tools/analysis/timeline/reader.h"

#define ARGUMENT_BLOCK_BYTES 4096 /* what an OpenACC runtime allocates per launch is smaller */
#define CLOCK_SLACK_NS 100000     /* by which work may seem to start before its call */

static void read_allocations(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    g_autoptr(GHashTable) makers = g_hash_table_new(NULL, NULL); /* calls, by address */
    sqlite3_stmt *row = READ(reader, "SELECT call, is_free, address, bytes, kind = 'managed' "
                                     "FROM cuda_memory WHERE " OF_PROCESS("id"));
    while (db_next(timeline->db, row)) {
        struct call *call = calls_find(reader, API_CUDA, db_int(row, 0));
        const struct call *maker = g_hash_table_lookup(makers, AS_POINTER(db_int(row, 2)));
        timeline->has_managed_memory |= db_int(row, 4) != 0;
        if (!call || call->kind == CALL_MPI)
            continue;
        bool is_for_arguments = db_int(row, 1) ? maker && maker->kind == CALL_LAUNCH
                                               : db_int(row, 3) < ARGUMENT_BLOCK_BYTES;
        call->kind = call->directive == DIRECTIVE_COMPUTE && is_for_arguments ? CALL_LAUNCH
                                                                              : CALL_ALLOCATION;
        if (db_int(row, 1))
            g_array_append_val(timeline->frees,
                               ((struct allocation){call, maker ? maker->site : NULL}));
        else
            g_hash_table_insert(makers, AS_POINTER(db_int(row, 2)), call);
    }
}

#define WORK_COLUMNS "x.call, device, stream, x.start_ns, x.duration_ns, graph_node"

/* NULL if the row has no valid times. Its call then seems to have started nothing. */
static struct work *add_work(struct reader *reader, sqlite3_stmt *row, enum work_kind kind)
{
    struct timeline *timeline = reader->timeline;
    struct call *call = calls_find(reader, API_CUDA, db_int(row, 0));
    int64_t start = db_int(row, 3);
    int64_t duration = db_int(row, 4);
    if (start <= 0 || duration <= 0 || start > INT64_MAX / 4 || duration > INT64_MAX / 4 ||
        start < (call ? call->start - CLOCK_SLACK_NS : timeline->process->start)) {
        if (call)
            call->is_doubtful = true;
        return NULL;
    }
    if (call)
        call->has_work = true;
    struct work work = {.start = start,
                        .end = start + duration,
                        .call = call,
                        .device = (int16_t)db_int(row, 1),
                        .stream = (int)db_int(row, 2),
                        .kind = (uint8_t)kind,
                        .is_in_graph = db_int(row, 5) != 0};
    return &g_array_index(g_array_append_val(timeline->work, work), struct work,
                          timeline->work->len - 1);
}

static void read_kernels(struct reader *reader)
{
    struct db *db = reader->timeline->db;
    g_autoptr(GHashTable) shapes = shapes_read(db, reader->timeline->process);
    sqlite3_stmt *row =
        READ(reader, "SELECT " WORK_COLUMNS ", shape FROM kernel x WHERE " OF_PROCESS("id"));
    while (db_next(db, row)) {
        const struct shape *shape = g_hash_table_lookup(shapes, AS_POINTER(db_int(row, 6)));
        struct work *work = shape ? add_work(reader, row, WORK_KERNEL) : NULL;
        if (work) {
            work->shape = shape;
            work->kind =
                g_str_has_prefix(shape->short_name, "nccl") ? WORK_COMMUNICATION : WORK_KERNEL;
        }
    }
    row = READ(reader, "SELECT " WORK_COLUMNS " FROM memset x WHERE " OF_PROCESS("id"));
    while (db_next(db, row))
        add_work(reader, row, WORK_MEMSET);
}

static void read_copies(struct reader *reader)
{
    static const char query[] =
        "SELECT " WORK_COLUMNS ", direction, ?2 IN (source_kind, destination_kind), bytes, "
        "c.source, c.destination, f.hash FROM copy x LEFT JOIN cuda_call c ON c.id = x.call "
        "LEFT JOIN fingerprint f ON f.id = x.call WHERE " OF_PROCESS("x.id");
    struct db *db = reader->timeline->db;
    for (sqlite3_stmt *row = DB_QUERY(db, query, INT(reader->base), INT(MEMORY_PAGEABLE));
         db_next(db, row);) {
        struct work *work = add_work(reader, row, WORK_COPY);
        if (!work)
            continue;
        work->direction = (uint8_t)CLAMP(db_int(row, 6), 0, COPY_HTOH);
        work->is_pageable = db_int(row, 7);
        work->copy = g_new(struct copy, 1);
        *work->copy = (struct copy){CLAMP(db_int(row, 8), 0, INT64_C(1) << 48), db_int(row, 9),
                                    db_int(row, 10), db_int(row, 11)};
        reader->timeline->has_hashes |= work->copy->hash != 0;
        if (work->call && work->call->kind == CALL_COPY && work->direction == COPY_HTOD &&
            work->call->directive == DIRECTIVE_COMPUTE && work->copy->bytes < ARGUMENT_BLOCK_BYTES)
            work->call->kind = CALL_LAUNCH;
    }
}

static int by_call(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct sync *)a)->call, ((const struct sync *)b)->call);
}

static void read_syncs(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    sqlite3_stmt *row = READ(reader, "SELECT call, coalesce(stream, -1), kind, event "
                                     "FROM cuda_sync WHERE " OF_PROCESS("id"));
    while (db_next(timeline->db, row)) {
        const struct call *call = calls_find(reader, API_CUDA, db_int(row, 0));
        if (!call)
            continue;
        struct sync sync = {db_int(row, 3),
                            (uint32_t)(call - &g_array_index(timeline->calls, struct call, 0)),
                            (int)db_int(row, 1), (enum sync_kind)db_int(row, 2)};
        g_array_append_val(timeline->syncs, sync);
    }
    array_order(timeline->syncs, by_call);
}

static void read_messages(struct reader *reader)
{
    static const char query[] =
        "SELECT posted_by, completed_by, comm, bytes, buffer, coalesce(peer, -1), tag, "
        "CASE WHEN is_send THEN ?2 ELSE ?3 END FROM mpi_message WHERE " OF_PROCESS(
            "id") " UNION ALL SELECT posted_by, completed_by, comm, bytes, ordinal, "
                  "coalesce(root, -1), 0, ?4 FROM mpi_collective WHERE " OF_PROCESS("id");
    struct db *db = reader->timeline->db;
    sqlite3_stmt *row = DB_QUERY(db, query, INT(reader->base), INT(POST_SEND), INT(POST_RECV),
                                 INT(POST_COLLECTIVE));
    while (db_next(db, row)) {
        struct message message = {.post = calls_find(reader, API_MPI, db_int(row, 0)),
                                  .done = calls_find(reader, API_MPI, db_int(row, 1)),
                                  .comm = db_is_null(row, 2) ? COMM_NONE : db_int(row, 2),
                                  .bytes = CLAMP(db_int(row, 3), 0, INT64_C(1) << 48),
                                  .buffer = db_int(row, 4),
                                  .peer = (int)db_int(row, 5),
                                  .tag = (int)db_int(row, 6),
                                  .kind = (enum post_kind)db_int(row, 7)};
        g_array_append_val(reader->timeline->messages, message);
    }
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct work *)a)->start, ((const struct work *)b)->start);
}

void work_read(struct reader *reader)
{
    read_allocations(reader);
    read_kernels(reader);
    read_copies(reader);
    array_order(reader->timeline->work, by_start);
    read_syncs(reader);
    read_messages(reader);
}
