/* Converts the GPUs, their streams, and what ran on them. */
#include "tools/base/texts.h"
#include "tools/import/nsys/converter.h"
#include "tools/import/nsys/lacks.h"
#include "tools/import/symbols/demangle.h"

#define WORK "correlationId, deviceId, streamId, start, end, graphNodeId"
#define WORK_COLUMNS 6
#define SHAPE_NUMBERS 10
#define STREAM_NON_BLOCKING 2
#define STREAM_NULL 3
#define FIRST_MIGRATION 11 /* of Nsight's kinds of copy, and then in our order */
#define LAST_MIGRATION 13

struct span {
    uint32_t call;           /* its number, or 0 */
    int64_t start, duration; /* the second is -1 without valid times */
};

static struct span read_span(struct converter *converter, sqlite3_stmt *row)
{
    const int64_t start = convert_time(converter, row, 3);
    const int64_t end = convert_time(converter, row, 4);
    return (struct span){cuda_calls_number(converter, row, 0), start,
                         start && end >= start ? end - start : -1};
}

#define SPAN_VALUES(table, span, row)                                                    \
    INT(convert_id(converter, table)), ROW(converter, (span).call), INT(db_int(row, 1)), \
        INT(db_int(row, 2)), REF((span).start), INT_IF((span).duration >= 0, (span).duration)

static struct api_call *call_of(struct converter *converter, struct span span)
{
    return span.call ? &g_array_index(converter->cuda, struct api_call, span.call - 1) : NULL;
}

struct shape {
    const char *name, *mangled;
    int64_t numbers[SHAPE_NUMBERS];
};

struct known_shape {
    int64_t id;
    const char *brief;
};

static const struct known_shape *shape_of(struct converter *converter, GHashTable *shapes,
                                          const struct shape *shape)
{
    g_autoptr(GBytes) key = g_bytes_new_static(shape, sizeof *shape);
    struct known_shape *known = g_hash_table_lookup(shapes, key);
    if (known)
        return known;
    /* Nsight's demangler spells names differently from ours, and `diff` compares them. */
    g_autofree char *name =
        shape->mangled && g_str_has_prefix(shape->mangled, "_Z") ? demangle(shape->mangled) : NULL;
    if (!name || g_str_has_prefix(name, "_Z")) {
        g_free(name);
        name = g_strdup(shape->name ? shape->name : "(unnamed kernel)");
    }
    g_autofree char *brief = name_in_short(name);
    known = g_new(struct known_shape, 1);
    *known = (struct known_shape){convert_id(converter, "shape"), intern(brief)};
    g_hash_table_insert(shapes, g_bytes_new(shape, sizeof *shape), known);
    const int64_t *n = shape->numbers;
    DB_RUN(converter->out, "INSERT INTO shape VALUES (?, ?,?,?, ?,?,?, ?,?,?, ?,?,?,?)",
           INT(known->id), INT(convert_string(converter, name)),
           INT(convert_string(converter, brief)), REF(convert_string(converter, shape->mangled)),
           REF(n[0]), REF(n[1]), REF(n[2]), REF(n[3]), REF(n[4]), REF(n[5]), REF(n[6]), INT(n[7]),
           INT(n[8]), INT(n[9]));
    return known;
}

/* True if it has valid times. */
static bool write_kernel(struct converter *converter, sqlite3_stmt *row,
                         const struct known_shape *shape, int64_t graph_node)
{
    struct span span = read_span(converter, row);
    struct api_call *call = call_of(converter, span);
    if (call && !call->kernel) {
        call->kernel = shape->brief;
        call->launches_graph = db_int(row, 5) != 0;
    }
    DB_RUN(converter->out, "INSERT INTO kernel VALUES (?, ?,?,?,?,?, ?,?)",
           SPAN_VALUES("kernel", span, row), INT(shape->id), REF(graph_node));
    return span.duration >= 0;
}

/* Returns how many have no valid times. */
static int64_t convert_kernels(struct converter *converter)
{
    g_autoptr(GHashTable) shapes =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    int64_t untimed = 0;
    sqlite3_stmt *row =
        ROWS(converter, "SELECT " WORK ", coalesce(demangledName, shortName), mangledName, gridX, "
                        "gridY, gridZ, blockX, blockY, blockZ, registersPerThread, "
                        "staticSharedMemory, dynamicSharedMemory, localMemoryPerThread "
                        "FROM kernels WHERE process = ?");
    while (db_next(converter->in, row)) {
        struct shape shape = {convert_text(converter, row, WORK_COLUMNS),
                              convert_text(converter, row, WORK_COLUMNS + 1),
                              {0}};
        for (int i = 0; i < SHAPE_NUMBERS; i++)
            shape.numbers[i] = db_int(row, WORK_COLUMNS + 2 + i);
        untimed +=
            !write_kernel(converter, row, shape_of(converter, shapes, &shape), db_int(row, 5));
    }
    row = ROWS(converter, "SELECT " WORK ", printf('CUDA graph %d', graphId), graphId FROM graphs "
                          "WHERE process = ?");
    while (db_next(converter->in, row)) {
        struct shape shape = {db_text(row, WORK_COLUMNS), NULL, {0}};
        untimed += !write_kernel(converter, row, shape_of(converter, shapes, &shape),
                                 MAX(db_int(row, WORK_COLUMNS + 1), 1));
        converter->lacks |= LACKS_GRAPH_NODES;
    }
    return untimed;
}

static enum memory_kind memory_of(sqlite3_stmt *row, int column)
{
    static const enum memory_kind kinds[] = {MEMORY_PAGEABLE, MEMORY_PINNED,  MEMORY_DEVICE,
                                             MEMORY_DEVICE,   MEMORY_MANAGED, MEMORY_DEVICE,
                                             MEMORY_MANAGED};
    const uint64_t kind = (uint64_t)db_int(row, column);
    return db_is_null(row, column) || kind >= G_N_ELEMENTS(kinds) ? MEMORY_UNKNOWN : kinds[kind];
}

static int64_t convert_copies(struct converter *converter)
{
    /* Nsight's kinds tell arrays from other device memory. */
    static const enum copy_direction directions[FIRST_MIGRATION] = {
        COPY_DTOD, COPY_HTOD, COPY_DTOH, COPY_HTOD, COPY_DTOH, COPY_DTOD,
        COPY_DTOD, COPY_DTOD, COPY_DTOD, COPY_HTOH, COPY_PTOP};
    int64_t untimed = 0;
    sqlite3_stmt *row =
        ROWS(converter, "SELECT " WORK ", bytes, copyKind, srcKind, dstKind, "
                        "migrationCause, virtualAddress FROM copies WHERE process = ?");
    while (db_next(converter->in, row)) {
        const struct span span = read_span(converter, row);
        const int64_t bytes = db_int(row, 6);
        const int64_t kind = db_int(row, 7);
        struct api_call *call = call_of(converter, span);
        if (kind <= 0 || kind > LAST_MIGRATION) {
            converter->dropped++;
        } else if (kind >= FIRST_MIGRATION) {
            DB_RUN(converter->out, "INSERT INTO managed_event VALUES (?, ?,?,?, ?,?, ?,?, NULL)",
                   INT(convert_id(converter, "managed_event")), INT(kind - FIRST_MIGRATION),
                   REF(db_int(row, 10)), INT(db_int(row, 1)), INT(span.start),
                   INT(MAX(span.duration, 0)), INT_IF(!db_is_null(row, 11), db_int(row, 11)),
                   INT(bytes));
        } else {
            if (call && !db_int(row, 5) && directions[kind] <= COPY_DTOH) {
                call->bytes = CLAMP(bytes, 0, INT64_C(1) << 48);
                call->is_upload = directions[kind] == COPY_HTOD;
            }
            untimed += span.duration < 0;
            DB_RUN(converter->out, "INSERT INTO copy VALUES (?, ?,?,?,?,?, ?,?,?,?,?)",
                   SPAN_VALUES("copy", span, row), INT(bytes), INT(directions[kind]),
                   INT(memory_of(row, 8)), INT(memory_of(row, 9)), REF(db_int(row, 5)));
        }
    }
    row = ROWS(converter, "SELECT " WORK ", bytes FROM memsets WHERE process = ?");
    while (db_next(converter->in, row)) {
        const struct span span = read_span(converter, row);
        untimed += span.duration < 0;
        DB_RUN(converter->out, "INSERT INTO memset VALUES (?, ?,?,?,?,?, ?,?)",
               SPAN_VALUES("memset", span, row), INT(db_int(row, 6)), REF(db_int(row, 5)));
    }
    return untimed;
}

/* Of a CPU's fault, the one event for which Nsight may give a line. */
static uint32_t stack_of_fault(struct converter *converter, GHashTable *stacks, sqlite3_stmt *row)
{
    const char *key = db_text(row, 6);
    uint32_t stack = (uint32_t)AS_NUMBER(g_hash_table_lookup(stacks, key));
    if (!stack) {
        const char *file = db_int(row, 5) > 0 ? convert_text(converter, row, 4) : NULL;
        struct frame frame = {chains_function(convert_text(converter, row, 2)), file,
                              convert_text(converter, row, 3),
                              .line = file ? (int)db_int(row, 5) : 0};
        g_autoptr(GArray) frames = g_array_append_val(ARRAY_OF(struct frame), frame);
        stack = chains_write_plain(converter, frames);
        g_hash_table_insert(stacks, (gpointer)key, AS_POINTER(stack));
    }
    return stack;
}

static void convert_faults(struct converter *converter)
{
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    sqlite3_stmt *row =
        ROWS(converter,
             "SELECT *, printf('%d %d %d %d', symbol, module, sourceFile, sourceLine) FROM ("
             "SELECT start, address, CASE WHEN unresolvedFaultPc THEN NULL ELSE CpuInstruction "
             "END AS symbol, module, sourceFile, sourceLine FROM cpu_faults WHERE process = ?)");
    while (db_next(converter->in, row)) {
        const uint32_t stack = stack_of_fault(converter, stacks, row);
        DB_RUN(converter->out, "INSERT INTO managed_event VALUES (?, ?,NULL,NULL, ?,0, ?,1, ?)",
               INT(convert_id(converter, "managed_event")), INT(MANAGED_CPU_FAULT),
               INT(convert_time(converter, row, 0)), INT(db_int(row, 1)), ROW(converter, stack));
    }
    row = ROWS(converter, "SELECT 0, deviceId, address, start, end, numberOfPageFaults "
                          "FROM gpu_faults WHERE process = ?");
    while (db_next(converter->in, row)) {
        const struct span span = read_span(converter, row);
        DB_RUN(converter->out, "INSERT INTO managed_event VALUES (?, ?,NULL,?, ?,?, ?,?, NULL)",
               INT(convert_id(converter, "managed_event")), INT(MANAGED_GPU_FAULT),
               INT(db_int(row, 1)), INT(span.start), INT(MAX(span.duration, 0)),
               INT(db_int(row, 2)), INT(db_int(row, 5)));
    }
}

static void convert_streams(struct converter *converter)
{
    sqlite3_stmt *row = DB_QUERY(
        converter->in,
        "SELECT streamId, max(flag), (SELECT name FROM stream_names n WHERE n.processId = ?1 AND "
        "n.streamId = s.streamId) FROM (SELECT * FROM streams UNION ALL SELECT *, ?2 FROM "
        "null_streams) s WHERE processId = ?1 AND streamId BETWEEN 0 AND 4294967295 GROUP BY 1",
        INT(PID_OF(converter->subject->key)), INT(STREAM_NULL));
    while (db_next(converter->in, row)) {
        const int64_t handle = db_int(row, 1) == STREAM_NULL
                                   ? LEGACY_STREAM_HANDLE
                                   : LEGACY_STREAM_HANDLE + 1 + db_int(row, 0);
        DB_RUN(converter->out, "INSERT INTO stream VALUES (?, ?,?,?)",
               INT(convert_id(converter, "stream")), INT(db_int(row, 0)), INT(handle),
               INT(db_int(row, 1) == STREAM_NON_BLOCKING));
        if (!db_is_null(row, 2))
            DB_RUN(converter->out, "INSERT INTO resource_name VALUES (?, ?, NULL, ?,?)",
                   INT(convert_id(converter, "resource_name")),
                   INT(convert_string(converter, "stream")), INT(handle),
                   INT(convert_string(converter, db_text(row, 2))));
    }
}

/* Older exports do not say which GPUs a process saw. With several, its own is then unknown, and
 * taken to be like the one with its number. */
static void convert_devices(struct converter *converter)
{
    sqlite3_stmt *used = DB_QUERY(
        converter->out,
        "SELECT device FROM kernel WHERE id >= ?1 UNION SELECT device FROM copy WHERE id >= ?1 "
        "UNION SELECT device FROM memset WHERE id >= ?1",
        INT(converter->base));
    while (db_next(converter->out, used)) {
        sqlite3_stmt *row = DB_QUERY(
            converter->in,
            "SELECT name, CASE WHEN gpuId NOTNULL OR (SELECT count(*) FROM gpus) = 1 THEN 'GPU-' "
            "|| "
            "uuid END, computeMajor, computeMinor, totalMemory, memoryBandwidth, smCount, "
            "maxWarpsPerSm * threadsPerWarp, maxBlocksPerSm, maxRegistersPerSm, maxShmemPerSm, "
            "l2CacheSize, asyncEngines, clockRate, (SELECT count(*) FROM ordinals WHERE pid = ?1) "
            "FROM gpus LEFT JOIN ordinals ON pid = ?1 AND cudaId = ?2 "
            "WHERE CASE WHEN gpuId ISNULL THEN coalesce(cuDevice, id) = ?2 ELSE id = gpuId END "
            "LIMIT 1",
            INT(PID_OF(converter->subject->key)), INT(db_int(used, 0)));
#define CELL(column) REF(db_int(row, column))
        while (db_next(converter->in, row))
            DB_RUN(converter->out,
                   "INSERT INTO device VALUES (?, ?,?,?,?,?, ?,?,NULL, ?,?,?,?,?, ?,?,?, ?)",
                   INT(convert_id(converter, "device")), INT(db_int(used, 0)),
                   TEXT(db_text(row, 0)), TEXT(db_text(row, 1)), CELL(2), INT(db_int(row, 3)),
                   CELL(4), CELL(5), CELL(6), CELL(7), CELL(8), CELL(9), CELL(10), CELL(11),
                   CELL(12), CELL(13), CELL(14));
    }
}

/* A launch during graph capture starts no kernel. */
static void note_missing_kernels(struct converter *converter)
{
    int64_t missing = 0;
    int captures = 0;
    EACH (const struct api_call, call, converter->cuda) {
        captures += (strstr(call->name, "BeginCapture") != NULL) -
                    (strstr(call->name, "EndCapture") != NULL);
        missing += captures <= 0 && !call->kernel && !call->result &&
                   g_pattern_match_simple("*Launch*Kernel*", call->name);
        if (!call->kernel && !call->result && g_str_has_suffix(call->name, "GraphLaunch"))
            converter->lacks |= LACKS_GRAPH_NODES;
    }
    if (missing)
        convert_note(converter,
                     "%" G_GINT64_FORMAT " launches have no kernel, as when profiling stopped "
                     "before they had run or an earlier kernel has faulted",
                     missing);
    converter->is_partial |= missing > 0;
}

void gpu_convert(struct converter *converter)
{
    const int64_t untimed = convert_kernels(converter) + convert_copies(converter);
    if (untimed)
        convert_note(converter,
                     "%" G_GINT64_FORMAT
                     " kernels or copies have no valid times; the analyses leave them out",
                     untimed);
    convert_faults(converter);
    convert_streams(converter);
    convert_devices(converter);
    note_missing_kernels(converter);
}
