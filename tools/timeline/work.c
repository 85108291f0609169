/* Reads the GPU's work, and the other rows that refer to calls. */
#include "tools/timeline/reader.h"
#include "tools/timeline/validity.h"

const char *direction_name(enum copy_direction direction)
{
    static const char *const names[COPY_DIRECTION_COUNT] = {"HtoD", "DtoH", "DtoD", "PtoP", "HtoH"};
    return names[direction];
}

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

struct rows {
    struct timeline *timeline;
    GHashTable *shapes;
};

#define WORK_COLUMNS "x.call, device, stream, x.start_ns, x.duration_ns, graph_node"

/* Until it is joined, `node` holds the id of its call. Without valid times it has no length. */
static struct work *add_work(struct timeline *timeline, const int64_t *cells, enum work_kind kind)
{
    bool is_timed = times_are_valid(cells[3], cells[4]);
    struct work work = {.start = cells[3],
                        .end = cells[3] + (is_timed ? cells[4] : 0),
                        .node = (uint32_t)cells[0],
                        .device = (int16_t)cells[1],
                        .stream = (int)cells[2],
                        .kind = (uint8_t)kind,
                        .is_in_graph = cells[5] != 0};
    return &g_array_index(g_array_append_val(timeline->work, work), struct work,
                          timeline->work->len - 1);
}

static void add_kernel(void *state, const int64_t *cells)
{
    const struct rows *rows = state;
    const struct shape *shape = g_hash_table_lookup(rows->shapes, AS_POINTER(cells[6]));
    if (shape)
        add_work(rows->timeline, cells,
                 strncmp(shape->short_name, "nccl", 4) == 0 ? WORK_COMMUNICATION : WORK_KERNEL)
            ->shape = shape;
}

static void add_memset(void *timeline, const int64_t *cells)
{
    add_work(timeline, cells, WORK_MEMSET);
}

const struct copy *timeline_share_copy(struct timeline *timeline, struct copy copy)
{
    struct shared_copy *shared = groups_get(
        &timeline->copies, (struct group_key){AS_POINTER(copy.source), AS_POINTER(copy.destination),
                                              copy.bytes, (int64_t)copy.hash});
    shared->copy = copy;
    return &shared->copy;
}

static void add_copy(void *state, const int64_t *cells)
{
    struct timeline *timeline = state;
    struct work *work = add_work(timeline, cells, WORK_COPY);
    struct copy copy = {CLAMP(cells[9], 0, EVENT_BYTES_MAX), cells[10], cells[11], cells[12]};
    work->direction = (uint8_t)CLAMP(cells[6], 0, COPY_HTOH);
    work->is_pageable = cells[7] == MEMORY_PAGEABLE || cells[8] == MEMORY_PAGEABLE;
    work->copy = timeline_share_copy(timeline, copy);
    timeline->has_hashes |= copy.hash != 0;
}

static void add_sync(void *timeline, const int64_t *cells)
{
    struct sync sync = {cells[3], (uint32_t)cells[0], (int)cells[1], (unsigned)cells[2]};
    g_array_append_val(((struct timeline *)timeline)->syncs, sync);
}

static void add_message(void *timeline, const int64_t *cells)
{
    struct message message = {.post = (uint32_t)cells[0],
                              .done = (uint32_t)cells[1],
                              .comm = cells[2],
                              .bytes = CLAMP(cells[3], 0, EVENT_BYTES_MAX),
                              .buffer = cells[4],
                              .peer = (int)cells[5],
                              .tag = (int)cells[6],
                              .kind = cells[7] < 0 ? POST_COLLECTIVE
                                      : cells[7]   ? POST_SEND
                                                   : POST_RECV};
    g_array_append_val(((struct timeline *)timeline)->messages, message);
}

static void read_sorted(struct reader *reader, const char *sql,
                        void (*take)(void *, const int64_t *), void *state)
{
    guint sorted = reader->timeline->work->len;
    db_scan(reader->second_db, sql, reader->base, take, state);
    array_merge(reader->timeline->work, sorted, by_int64);
}

#define MESSAGE_COLUMNS "posted_by, completed_by, coalesce(comm, -1), bytes"

void work_read(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    struct db *db = reader->second_db;
    g_autoptr(GHashTable) shapes = shapes_read(db, timeline->process);
    read_sorted(reader,
                "SELECT scan(" WORK_COLUMNS ", shape) FROM kernel x WHERE " OF_PROCESS("id"),
                add_kernel, &(struct rows){timeline, shapes});
    read_sorted(reader, "SELECT scan(" WORK_COLUMNS ") FROM memset x WHERE " OF_PROCESS("id"),
                add_memset, timeline);
    read_sorted(reader,
                "SELECT scan(" WORK_COLUMNS
                ", direction, source_kind, destination_kind, bytes, c.source, "
                "c.destination, f.hash) FROM copy x LEFT JOIN cuda_call c ON c.id = x.call "
                "LEFT JOIN fingerprint f ON f.id = x.call WHERE " OF_PROCESS("x.id"),
                add_copy, timeline);
    db_scan(db,
            "SELECT scan(call, coalesce(stream, -1), kind, event) FROM cuda_sync "
            "WHERE " OF_PROCESS("id"),
            reader->base, add_sync, timeline);
    db_scan(db,
            "SELECT scan(" MESSAGE_COLUMNS
            ", buffer, coalesce(peer, -1), tag, is_send) FROM mpi_message WHERE " OF_PROCESS("id"),
            reader->base, add_message, timeline);
    db_scan(db,
            "SELECT scan(" MESSAGE_COLUMNS
            ", ordinal, coalesce(root, -1), 0, -1) FROM mpi_collective WHERE " OF_PROCESS("id"),
            reader->base, add_message, timeline);
}

/* Work without valid times is left out, and casts doubt on its call. */
static bool join_work(struct reader *reader, struct work *work)
{
    struct call *call = work->call = calls_find(reader, API_CUDA, work->node);
    bool is_timed =
        work->end > work->start &&
        work->start >= earliest_start(reader->timeline->process, call ? call->start : 0);
    work->node = 0;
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

static uint32_t number_of(struct reader *reader, enum api api, uint32_t id)
{
    const struct call *call = calls_find(reader, api, id);
    return call ? (uint32_t)(call - timeline_call(reader->timeline, 1)) + 1 : 0;
}

void work_join(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    guint kept = 0;
    read_allocations(reader);
    EACH (struct work, work, timeline->work)
        if (join_work(reader, work))
            g_array_index(timeline->work, struct work, kept++) = *work;
    g_array_set_size(timeline->work, kept);
    EACH (struct sync, sync, timeline->syncs)
        sync->call = number_of(reader, API_CUDA, sync->call) - 1; /* those without one sort last */
    array_order(timeline->syncs, by_call);
    EACH (struct message, message, timeline->messages) {
        message->post = number_of(reader, API_MPI, message->post);
        message->done = number_of(reader, API_MPI, message->done);
    }
}
