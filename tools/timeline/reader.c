/* Reads a timeline from a database. */
#include <sys/stat.h>

#include "tools/base/task.h"
#include "tools/timeline/reader.h"
#include "tools/timeline/validity.h"

#define MOMENT_NS 5000      /* between two kernels */
#define FAULT_RUN_NS 500000 /* between two signs of one run of page faults */
#define GPU_FAULT_RUN_NS 100000
#define SECOND_THREAD_BYTES (8 << 20) /* of a file; smaller ones are read several at a time */

GHashTable *timeline_strings(const struct timeline *timeline)
{
    GHashTable *strings = g_hash_table_new(NULL, NULL);
    sqlite3_stmt *row =
        DB_QUERY(timeline->db, "SELECT id, text FROM string WHERE " OF_PROCESS("id"),
                 INT(timeline->process->base));
    while (db_next(timeline->db, row))
        g_hash_table_insert(strings, AS_POINTER(db_int(row, 0)), (gpointer)db_text(row, 1));
    return strings;
}

static struct device *device_of(struct timeline *timeline, int ordinal)
{
    if (!timeline_device(timeline, ordinal))
        g_array_append_val(timeline->devices, ((struct device){.ordinal = ordinal}));
    return timeline_device(timeline, ordinal);
}

static void find_devices(struct timeline *timeline)
{
    struct device *device = NULL;
    EACH (const struct work, work, timeline->work) {
        if (!device || device->ordinal != work->device)
            device = device_of(timeline, work->device);
        if (work->kind == WORK_KERNEL &&
            (timeline->copies.all->len || timeline->process->rank >= 0))
            spans_extend(&device->kernels, work->start, work->end, MOMENT_NS);
    }
    EACH (struct device, each, timeline->devices)
        spans_seal(&each->kernels);
}

static void read_devices(struct reader *reader, struct sharing *sharing)
{
    struct timeline *timeline = reader->timeline;
    sqlite3_stmt *row =
        DB_QUERY(reader->timeline->db,
                 "SELECT device, name, uuid, memory_bandwidth, "
                 "link_bandwidth, clock_hz, l2_bytes, multiprocessors, major, "
                 "threads_per_multiprocessor, blocks_per_multiprocessor, "
                 "registers_per_multiprocessor, shared_bytes_per_multiprocessor, visible_devices "
                 "FROM device "
                 "WHERE " OF_PROCESS("id"),
                 INT(reader->base));
    while (db_next(reader->timeline->db, row)) {
        struct device *device = timeline_device(timeline, (int)db_int(row, 0));
        if (!device || device->shared)
            continue;
        device->name = db_text(row, 1);
        device->uuid = db_text(row, 2);
        device->memory_bandwidth = sqlite3_column_double(row, 3);
        device->link_bandwidth = sqlite3_column_double(row, 4);
        device->clock_hz = sqlite3_column_double(row, 5);
        device->l2_bytes = sqlite3_column_double(row, 6);
        device->multiprocessors = sqlite3_column_double(row, 7);
        device->visible = (int)db_int(row, 13);
        device->major = (int)db_int(row, 8);
        device->multiprocessor =
            (struct multiprocessor){sqlite3_column_double(row, 9), sqlite3_column_double(row, 10),
                                    sqlite3_column_double(row, 11), sqlite3_column_double(row, 12)};
        device->shared = sharing_find(sharing, timeline->process, device->uuid);
        if (device->shared)
            spans_add_all(&timeline->unknown, &device->shared->unknown,
                          -timeline->process->realtime_offset);
    }
}

static void add_range(void *state, const int64_t *cells)
{
    const struct reader *reader = state;
    struct range range = {cells[0], cells[1] < 0 ? reader->timeline->process->end : cells[1],
                          g_hash_table_lookup(reader->strings, AS_POINTER(cells[2])),
                          (uint32_t)cells[3], -1};
    g_array_append_val(reader->timeline->ranges, range);
}

static int by_thread_and_start(gconstpointer a, gconstpointer b)
{
    const struct range *left = a;
    const struct range *right = b;
    return left->thread != right->thread ? COMPARE(left->thread, right->thread)
                                         : COMPARE(left->start, right->start);
}

static void read_ranges(struct reader *reader)
{
    GArray *ranges = reader->timeline->ranges;
    db_scan(
        reader->timeline->db,
        "SELECT scan(start_ns, coalesce(start_ns + duration_ns, -1), name, thread) FROM nvtx_event "
        "WHERE " OF_PROCESS("id") " AND depth IS NOT NULL",
        reader->base, add_range, reader);
    array_order(ranges, by_thread_and_start);
    struct range *all = (struct range *)(void *)ranges->data;
    for (int i = 0; i < (int)ranges->len; i++) {
        int parent = i - 1;
        while (parent >= 0 &&
               !(all[parent].thread == all[i].thread && all[parent].end > all[i].start))
            parent = all[parent].parent;
        all[i].parent = parent;
    }
}

/* Between two windows the GPU may have run anything, and the host too. */
static void read_windows(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    const struct work *work = (const struct work *)(void *)timeline->work->data;
    int64_t closed = 0;
    int64_t busy_until = 0;
    guint next = 0;
    sqlite3_stmt *row = READ(reader, "SELECT start_ns, end_ns FROM recorded_window "
                                     "WHERE " OF_PROCESS("id") " ORDER BY 1");
    for (; db_next(timeline->db, row); closed = db_int(row, 1)) {
        int64_t opened = db_int(row, 0);
        for (; next < timeline->work->len; next++) {
            if ((work[next].call ? work[next].call->start : work[next].start) >= opened)
                break;
            busy_until = MAX(busy_until, work[next].end);
        }
        bool has_work = next > 0 && next < timeline->work->len;
        spans_add(&timeline->unrecorded, has_work ? busy_until : closed,
                  has_work ? work[next].start : opened);
        spans_add(&timeline->unknown, closed, opened);
        spans_add(&timeline->unknown, has_work ? busy_until : 0, has_work ? work[next].start : 0);
    }
    spans_seal(&timeline->unrecorded);
}

static void read_samples(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    struct db *db = timeline->db;
    sqlite3_stmt *row = READ(reader, "SELECT time_ns, cpu_ns, stack, thread FROM host_sample "
                                     "WHERE " OF_PROCESS("id") " ORDER BY thread, time_ns");
    while (db_next(db, row)) {
        timeline->is_sampled = true;
        if (db_int(row, 1) > 0)
            g_array_append_val(
                timeline->samples,
                ((struct host_sample){db_int(row, 0), CLAMP(db_int(row, 1), 0, INT64_C(1) << 44),
                                      site_of(timeline->sites, db_int(row, 2)),
                                      (uint32_t)db_int(row, 3)}));
    }
}

/* Of rows with a start and a duration, in order. */
static void read_runs(struct db *db, sqlite3_stmt *row, struct spans *spans, int64_t bridge)
{
    while (db_next(db, row))
        if (times_are_valid(db_int(row, 0), db_int(row, 1)))
            spans_extend(spans, db_int(row, 0), db_int(row, 0) + db_int(row, 1), bridge);
    spans_seal(spans);
}

static void read_stalls(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    struct db *db = timeline->db;
    sqlite3_stmt *row = READ(reader, "SELECT start_ns, duration_ns FROM fingerprint "
                                     "WHERE " OF_PROCESS("id") " ORDER BY 1");
    read_runs(db, row, &timeline->hashing, 0);
    row = DB_QUERY(db,
                   "SELECT start_ns, max(duration_ns, 1) FROM managed_event "
                   "WHERE (kind = ?2 OR kind = ?3 AND cause IN (?4, ?5)) "
                   "AND " OF_PROCESS("id") " ORDER BY 1",
                   INT(reader->base), INT(MANAGED_CPU_FAULT), INT(MANAGED_DTOH), INT(CAUSE_FAULT),
                   INT(CAUSE_PREFETCH));
    read_runs(db, row, &timeline->paging, FAULT_RUN_NS);
    row = DB_QUERY(db,
                   "SELECT start_ns, duration_ns FROM managed_event "
                   "WHERE kind IN (?2, ?3, ?4) AND cause IS NOT ?5 "
                   "AND " OF_PROCESS("id") " ORDER BY 1",
                   INT(reader->base), INT(MANAGED_GPU_FAULT), INT(MANAGED_HTOD), INT(MANAGED_DTOD),
                   INT(CAUSE_REQUEST));
    read_runs(db, row, &timeline->faulting, GPU_FAULT_RUN_NS);
}

static void read_streams(struct reader *reader)
{
    sqlite3_stmt *row =
        READ(reader, "SELECT stream, handle, non_blocking FROM stream WHERE " OF_PROCESS("id"));
    while (db_next(reader->timeline->db, row))
        g_hash_table_insert(reader->timeline->streams, AS_POINTER(db_int(row, 0)),
                            AS_POINTER(db_int(row, 1) == LEGACY_STREAM_HANDLE ? STREAM_DEFAULT
                                       : db_int(row, 2)                       ? STREAM_NON_BLOCKING
                                                                              : STREAM_BLOCKING));
}

static bool acc_ran_on_host(struct reader *reader)
{
    sqlite3_stmt *row =
        DB_QUERY(reader->timeline->db,
                 "SELECT 1 FROM acc_event WHERE on_host "
                 "AND " STRING("kind") " = 'compute_construct' AND " OF_PROCESS("id") " LIMIT 1",
                 INT(reader->base));
    return db_number(reader->timeline->db, row);
}

static void *read_work(void *reader)
{
    work_read(reader);
    return NULL;
}

struct timeline *timeline_read(struct db *db, const struct process *process,
                               struct sharing *sharing)
{
    struct timeline *timeline = timeline_new(db, process);
    timeline->sites = sites_read(db, process);
    struct reader reader = {timeline, process->base, .strings = timeline_strings(timeline)};
    struct stat file;
    const bool is_large = stat(process->file, &file) == 0 && file.st_size > SECOND_THREAD_BYTES;
    reader.second_db = is_large ? db_open(process->file) : db;
    GThread *task = is_large ? task_start(read_work, &reader) : read_work(&reader);
    read_samples(&reader);
    calls_read(&reader);
    read_ranges(&reader);
    task_finish(task);
    if (is_large)
        db_absorb(db, reader.second_db);
    work_join(&reader);
    g_array_unref(reader.indices[API_CUDA]);
    g_array_unref(reader.indices[API_MPI]);
    find_devices(timeline);
    read_devices(&reader, sharing);
    read_streams(&reader);
    read_windows(&reader);
    read_stalls(&reader);
    timeline->acc_ran_on_host = acc_ran_on_host(&reader);
    g_hash_table_destroy(reader.strings);
    timeline_classify(timeline);
    timeline_link(timeline);
    return timeline;
}
