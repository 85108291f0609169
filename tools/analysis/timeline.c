/* Reads a timeline from a database. */
#include "tools/analysis/timeline.h"

#include "tools/arrays.h"
#include "tools/db/schema.h"

#define ARGUMENT_BLOCK_BYTES 4096 /* what an OpenACC runtime allocates per launch is smaller */

struct reader {
    struct db *db;
    struct timeline *timeline;
    int64_t base;
    GHashTable *strings, *sites;
    GHashTable *calls; /* CUDA calls, by id */
};

static const char *string_at(const struct reader *reader, sqlite3_stmt *row, int column)
{
    const char *text = g_hash_table_lookup(reader->strings, AS_POINTER(db_int(row, column)));
    return text ? text : "";
}

static void read_strings(struct reader *reader)
{
    sqlite3_stmt *row = DB_QUERY(reader->db, "SELECT id, text FROM string WHERE " OF_PROCESS("id"),
                                 INT(reader->base));
    while (db_next(reader->db, row))
        g_hash_table_insert(reader->strings, AS_POINTER(db_int(row, 0)), (gpointer)db_text(row, 1));
}

/* The first six columns are the same for CUDA and MPI. A call that never returned lasts to the
 * end of the process. */
#define CALL_COLUMNS "x.id, x.name, x.stack, x.thread, x.start_ns, x.duration_ns"

static struct call call_at(const struct reader *reader, sqlite3_stmt *row)
{
    int64_t start = db_int(row, 4);
    return (struct call){.id = db_int(row, 0),
                         .name = string_at(reader, row, 1),
                         .site = site_of(reader->sites, db_int(row, 2)),
                         .thread = (uint32_t)db_int(row, 3),
                         .start = start,
                         .end = db_is_null(row, 5) ? reader->timeline->process->end
                                                   : start + db_int(row, 5)};
}

static void read_cuda_calls(struct reader *reader)
{
    const struct process *process = reader->timeline->process;
    sqlite3_stmt *row = DB_QUERY(
        reader->db,
        "SELECT " CALL_COLUMNS ", r.kind, e.file, e.line, r.id FROM cuda_call x "
        "LEFT JOIN acc_event e ON e.id = x.acc_event LEFT JOIN acc_event r ON r.id = e.root "
        "WHERE " OF_PROCESS("x.id"),
        INT(reader->base));
    while (db_next(reader->db, row)) {
        struct call call = call_at(reader, row);
        call.directive = db_int(row, 9);
        call.in_construct =
            call.directive && strcmp(string_at(reader, row, 6), "compute_construct") == 0;
        struct place directive = {.file = string_at(reader, row, 7), .line = (int)db_int(row, 8)};
        if (directive.line > 0 && directive.line != call.site->place.line)
            call.site = site_moved(call.site, directive, process_start_date(process));
        g_array_append_val(reader->timeline->calls, call);
    }
}

/* Polls count as waiting only where the thread did little else between them. */
static void read_mpi_calls(struct reader *reader)
{
    sqlite3_stmt *row =
        DB_QUERY(reader->db,
                 "SELECT " CALL_COLUMNS " FROM mpi_call x WHERE " OF_PROCESS(
                     "id") " AND (inside_ns IS NULL OR 10 * inside_ns >= duration_ns)",
                 INT(reader->base));
    while (db_next(reader->db, row)) {
        struct call call = call_at(reader, row);
        call.kind = CALL_MPI;
        g_array_append_val(reader->timeline->calls, call);
    }
}

static int by_thread_and_start(gconstpointer a, gconstpointer b)
{
    const struct call *left = a;
    const struct call *right = b;
    return left->thread != right->thread ? COMPARE(left->thread, right->thread)
                                         : COMPARE(left->start, right->start);
}

static void index_calls(struct reader *reader)
{
    g_array_sort(reader->timeline->calls, by_thread_and_start);
    EACH (struct call, call, reader->timeline->calls)
        if (call->kind != CALL_MPI)
            g_hash_table_insert(reader->calls, AS_POINTER(call->id), call);
}

static struct call *call_with_id(const struct reader *reader, int64_t id)
{
    return g_hash_table_lookup(reader->calls, AS_POINTER(id));
}

static void mark_allocations(struct reader *reader)
{
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    sqlite3_stmt *row = DB_QUERY(reader->db,
                                 "SELECT call, is_free, address, bytes FROM cuda_memory "
                                 "WHERE " OF_PROCESS("id"),
                                 INT(reader->base));
    while (db_next(reader->db, row)) {
        gpointer address = AS_POINTER(db_int(row, 2));
        if (!db_int(row, 1))
            g_hash_table_insert(sizes, address, AS_POINTER(db_int(row, 3)));
        int64_t bytes = AS_NUMBER(g_hash_table_lookup(sizes, address));
        struct call *call = call_with_id(reader, db_int(row, 0));
        if (call)
            call->kind =
                call->in_construct && bytes < ARGUMENT_BLOCK_BYTES ? CALL_LAUNCH : CALL_ALLOCATION;
    }
}

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct work *)a)->start, ((const struct work *)b)->start);
}

#define WORK_COLUMNS "x.call, x.device, x.stream, x.start_ns, x.duration_ns"
#define IS_TIMED OF_PROCESS("x.id") " AND x.start_ns > 0 AND x.duration_ns >= 0"

static void read_work(struct reader *reader)
{
    static const char query[] =
        "SELECT ?2, " WORK_COLUMNS ", 0, shape, 0, 0 FROM kernel x WHERE " IS_TIMED " UNION ALL "
        "SELECT ?3, " WORK_COLUMNS ", bytes, 0, direction, ?5 IN (source_kind, destination_kind) "
        "FROM copy x WHERE " IS_TIMED " UNION ALL "
        "SELECT ?4, " WORK_COLUMNS ", bytes, 0, 0, 0 FROM memset x WHERE " IS_TIMED;
    g_autoptr(GHashTable) shapes = shapes_read(reader->db, reader->timeline->process);
    sqlite3_stmt *row = DB_QUERY(reader->db, query, INT(reader->base), INT(WORK_KERNEL),
                                 INT(WORK_COPY), INT(WORK_MEMSET), INT(MEMORY_PAGEABLE));
    while (db_next(reader->db, row)) {
        struct work work = {.kind = (uint8_t)db_int(row, 0),
                            .call = call_with_id(reader, db_int(row, 1)),
                            .device = (int)db_int(row, 2),
                            .stream = (int)db_int(row, 3),
                            .start = db_int(row, 4),
                            .end = db_int(row, 4) + db_int(row, 5),
                            .size = db_int(row, 6),
                            .shape = g_hash_table_lookup(shapes, AS_POINTER(db_int(row, 7))),
                            .direction = (uint8_t)CLAMP(db_int(row, 8), 0, COPY_HTOH),
                            .is_pageable = db_int(row, 9)};
        if (work.kind == WORK_COPY && work.call && work.call->in_construct &&
            work.direction == COPY_HTOD && work.size < ARGUMENT_BLOCK_BYTES)
            work.call->kind = CALL_LAUNCH;
        if (work.kind != WORK_KERNEL || work.shape)
            g_array_append_val(reader->timeline->work, work);
    }
    g_array_sort(reader->timeline->work, by_start);
}

struct device *timeline_device(const struct timeline *timeline, int ordinal)
{
    EACH (struct device, device, timeline->devices)
        if (device->ordinal == ordinal)
            return device;
    return NULL;
}

static void read_devices(struct reader *reader, struct sharing *sharing)
{
    struct timeline *timeline = reader->timeline;
    EACH (const struct work, work, timeline->work) {
        if (!timeline_device(timeline, work->device))
            g_array_append_val(timeline->devices, ((struct device){.ordinal = work->device}));
        if (work->kind == WORK_KERNEL)
            spans_add(&timeline_device(timeline, work->device)->kernels, work->start, work->end);
    }
    EACH (struct device, device, timeline->devices)
        spans_seal(&device->kernels);
    sqlite3_stmt *row =
        DB_QUERY(reader->db,
                 "SELECT device, name, uuid, memory_bandwidth, "
                 "link_bandwidth, clock_hz, l2_bytes, multiprocessors, major, "
                 "threads_per_multiprocessor, blocks_per_multiprocessor, "
                 "registers_per_multiprocessor, shared_bytes_per_multiprocessor FROM device "
                 "WHERE " OF_PROCESS("id"),
                 INT(reader->base));
    while (db_next(reader->db, row)) {
        struct device *device = timeline_device(timeline, (int)db_int(row, 0));
        if (!device)
            continue;
        device->name = db_text(row, 1);
        device->uuid = db_text(row, 2);
        device->memory_bandwidth = sqlite3_column_double(row, 3);
        device->link_bandwidth = sqlite3_column_double(row, 4);
        device->clock_hz = sqlite3_column_double(row, 5);
        device->l2_bytes = sqlite3_column_double(row, 6);
        device->multiprocessors = sqlite3_column_double(row, 7);
        device->major = (int)db_int(row, 8);
        device->multiprocessor =
            (struct multiprocessor){sqlite3_column_double(row, 9), sqlite3_column_double(row, 10),
                                    sqlite3_column_double(row, 11), sqlite3_column_double(row, 12)};
        device->shared = sharing_find(sharing, timeline->process, device->uuid);
    }
}

static void read_ranges(struct reader *reader)
{
    GArray *ranges = reader->timeline->ranges;
    sqlite3_stmt *row = DB_QUERY(
        reader->db,
        "SELECT start_ns, coalesce(start_ns + duration_ns, ?2), name, thread FROM nvtx_event "
        "WHERE " OF_PROCESS("id") " AND depth IS NOT NULL ORDER BY thread, start_ns",
        INT(reader->base), INT(reader->timeline->process->end));
    while (db_next(reader->db, row)) {
        struct range range = {db_int(row, 0), db_int(row, 1), string_at(reader, row, 2),
                              (uint32_t)db_int(row, 3), (int)ranges->len - 1};
        while (range.parent >= 0) {
            const struct range *parent = &g_array_index(ranges, struct range, range.parent);
            if (parent->thread == range.thread && parent->end > range.start)
                break;
            range.parent = parent->parent;
        }
        g_array_append_val(ranges, range);
    }
}

static void read_windows(struct reader *reader)
{
    sqlite3_stmt *row =
        DB_QUERY(reader->db, "SELECT start_ns FROM recorded_window WHERE " OF_PROCESS("id"),
                 INT(reader->base));
    while (db_next(reader->db, row))
        g_array_append_val(reader->timeline->windows, (int64_t){db_int(row, 0)});
}

const char *timeline_range_at(const struct timeline *timeline, uint32_t thread, int64_t time)
{
    const struct range *ranges = (const struct range *)(void *)timeline->ranges->data;
    int low = 0;
    for (int high = (int)timeline->ranges->len; low < high;) {
        int middle = low + (high - low) / 2;
        if (ranges[middle].thread < thread ||
            (ranges[middle].thread == thread && ranges[middle].start <= time))
            low = middle + 1;
        else
            high = middle;
    }
    for (int at = low - 1; at >= 0 && ranges[at].thread == thread; at = ranges[at].parent)
        if (ranges[at].end > time)
            return ranges[at].name;
    return NULL;
}

static bool acc_ran_on_host(struct reader *reader)
{
    bool found = false;
    sqlite3_stmt *row =
        DB_QUERY(reader->db,
                 "SELECT 1 FROM acc_event WHERE " OF_PROCESS("id") " AND on_host AND " STRING(
                     "kind") " = 'compute_construct' LIMIT 1",
                 INT(reader->base));
    while (db_next(reader->db, row))
        found = true;
    return found;
}

struct timeline *timeline_read(struct db *db, const struct process *process,
                               struct sharing *sharing)
{
    struct timeline *timeline = g_new(struct timeline, 1);
    *timeline = (struct timeline){.process = process,
                                  .work = ARRAY_OF(struct work),
                                  .calls = ARRAY_OF(struct call),
                                  .ranges = ARRAY_OF(struct range),
                                  .devices = ARRAY_OF(struct device),
                                  .windows = ARRAY_OF(int64_t),
                                  .idle = ARRAY_OF(struct idle_slice)};
    struct reader reader = {db,
                            timeline,
                            process->base,
                            g_hash_table_new(NULL, NULL),
                            sites_read(db, process),
                            g_hash_table_new(NULL, NULL)};
    read_strings(&reader);
    read_cuda_calls(&reader);
    read_mpi_calls(&reader);
    index_calls(&reader);
    mark_allocations(&reader);
    read_work(&reader);
    read_devices(&reader, sharing);
    read_ranges(&reader);
    read_windows(&reader);
    timeline->acc_ran_on_host = acc_ran_on_host(&reader);
    g_hash_table_destroy(reader.strings);
    g_hash_table_destroy(reader.sites);
    g_hash_table_destroy(reader.calls);
    timeline_classify(timeline);
    timeline_explain_idle(timeline);
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    EACH (struct device, device, timeline->devices)
        spans_clear(&device->kernels);
    g_array_unref(timeline->work);
    g_array_unref(timeline->calls);
    g_array_unref(timeline->ranges);
    g_array_unref(timeline->devices);
    g_array_unref(timeline->idle);
    g_array_unref(timeline->windows);
    g_free(timeline);
}
