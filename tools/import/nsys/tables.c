#include "tools/import/nsys/tables.h"

#include "tools/base/errors.h"
#include "tools/base/texts.h"

#define ACTIVITY "CUPTI_ACTIVITY_KIND_"
#define WORK "globalPid start end deviceId streamId correlationId graphNodeId "
#define MPI "globalTid start end textId "
#define OPENACC "globalTid start end eventKind DeviceType lineNo srcFile funcName "
#define CHAIN "id symbol module unresolved kernelMode stackDepth"

/* The first column is required. So is `start`, wherever it is listed. */
static const struct table {
    const char *name, *source, *columns;
} tables[] = {
    {"strings", "StringIds", "id value"},
    {"capture", "META_DATA_CAPTURE", "name value"},
    {"system", "TARGET_INFO_SYSTEM_ENV", "name value"},
    {"session", "TARGET_INFO_SESSION_START_TIME", "utcEpochNs"},
    {"programs", "PROCESSES", "globalPid name"},
    {"diagnostics", "DIAGNOSTIC_EVENT", "text globalPid severity"},
    {"overheads", "PROFILER_OVERHEAD", "globalTid start end"},
    {"gpus", "TARGET_INFO_GPU",
     "id cuDevice name uuid computeMajor computeMinor totalMemory memoryBandwidth smCount "
     "maxWarpsPerSm threadsPerWarp maxBlocksPerSm maxRegistersPerSm maxShmemPerSm l2CacheSize "
     "asyncEngines clockRate"},
    {"ordinals", "TARGET_INFO_CUDA_DEVICE", "gpuId cudaId pid"},
    {"streams", "TARGET_INFO_CUDA_STREAM", "streamId processId flag"},
    {"null_streams", "TARGET_INFO_CUDA_NULL_STREAM", "streamId processId"},
    {"stream_names", "TARGET_INFO_NVTX_CUDA_STREAM", "streamId processId name"},
    {"calls", ACTIVITY "RUNTIME",
     "globalTid start end correlationId nameId returnValue callchainId"},
    {"syncs", ACTIVITY "SYNCHRONIZATION", "globalPid correlationId streamId eventId deviceId"},
    {"records", ACTIVITY "CUDA_EVENT", "globalPid correlationId streamId eventId deviceId"},
    {"allocations", "CUDA_GPU_MEMORY_USAGE_EVENTS",
     "globalPid correlationId address bytes memKind memoryOperationType deviceId"},
    {"kernels", ACTIVITY "KERNEL",
     WORK "mangledName demangledName shortName gridX gridY gridZ blockX blockY blockZ "
          "registersPerThread staticSharedMemory dynamicSharedMemory localMemoryPerThread"},
    {"graphs", ACTIVITY "GRAPH_TRACE", WORK "graphId"},
    {"copies", ACTIVITY "MEMCPY",
     WORK "bytes copyKind srcKind dstKind migrationCause virtualAddress srcDeviceId dstDeviceId"},
    {"memsets", ACTIVITY "MEMSET", WORK "bytes"},
    {"cpu_faults", "CUDA_UM_CPU_PAGE_FAULT_EVENTS",
     "globalPid start address CpuInstruction module unresolvedFaultPc sourceFile sourceLine"},
    {"gpu_faults", "CUDA_UM_GPU_PAGE_FAULT_EVENTS",
     "globalPid start end deviceId address numberOfPageFaults"},
    {"acc_data", ACTIVITY "OPENACC_DATA", OPENACC "bytes varName"},
    {"acc_launches", ACTIVITY "OPENACC_LAUNCH", OPENACC "kernelName"},
    {"acc_others", ACTIVITY "OPENACC_OTHER", OPENACC},
    {"nvtx", "NVTX_EVENTS", "globalTid start end eventType text textId domainId category"},
    {"ranks", "MPI_RANKS", "globalTid rank"},
    {"comms", "MPI_COMMUNICATORS",
     "rank timestamp commHandle parentHandle localRank size groupRoot groupRootUid"},
    {"mpi_messages", "MPI_P2P_EVENTS", MPI "commHandle tag remoteRank size requestHandle"},
    {"mpi_collectives", "MPI_COLLECTIVES_EVENTS", MPI "commHandle rootRank size requestHandle"},
    {"mpi_waits", "MPI_START_WAIT_EVENTS", MPI "requestHandle"},
    {"mpi_others", "MPI_OTHER_EVENTS", MPI},
    {"samples", "COMPOSITE_EVENTS", "globalTid start id cpuCycles"},
    {"sample_chains", "SAMPLING_CALLCHAINS", CHAIN},
    {"call_chains", "CUDA_CALLCHAINS", CHAIN},
};

const char *tables_text(struct db *db, sqlite3_stmt *row)
{
    const char *text = NULL;
    while (db_next(db, row))
        text = db_text(row, 0);
    return text;
}

bool tables_has_table(struct db *db, const char *name)
{
    return tables_text(db, DB_QUERY(db,
                                    "SELECT name FROM main.sqlite_master WHERE type = 'table' AND "
                                    "rootpage > 0 AND name = ? COLLATE NOCASE",
                                    TEXT(name)));
}

static bool has_column(struct db *db, const char *table, const char *name)
{
    return tables_text(
        db,
        DB_QUERY(db, "SELECT name FROM pragma_table_info(?, 'main') WHERE name = ? COLLATE NOCASE",
                 TEXT(table), TEXT(name)));
}

/* Returns the required column that is missing, interned, or NULL. */
static const char *select_columns(struct db *db, const struct table *table, bool exists,
                                  GString *query)
{
    g_auto(GStrv) columns = g_strsplit(table->columns, " ", -1);
    for (char **column = columns; *column && **column; column++) {
        bool is_there = exists && has_column(db, table->source, *column);
        if (exists && !is_there && (column == columns || strcmp(*column, "start") == 0))
            return intern(*column);
        g_autofree char *value = is_there ? g_strdup_printf("[%s]", *column) : g_strdup("NULL");
        g_string_append(query, column == columns ? "SELECT " : ", ");
        if (g_str_has_prefix(*column, "global"))
            g_string_append_printf(query, "%s >> 24 AS process, %s & 16777215 AS thread", value,
                                   value);
        else
            g_string_append_printf(query, "%s AS [%s]", value, *column);
    }
    g_string_append_printf(query, exists ? " FROM main.%s" : " WHERE 0", table->source);
    return NULL;
}

/* The column that needs an index which the export does not have, or NULL. */
static const char *key_of(struct db *db, const struct table *table, bool by_process)
{
    if (g_str_has_prefix(table->columns, "global"))
        return by_process ? "process" : NULL;
    bool needs_one = strcmp(table->columns, CHAIN) == 0 &&
                     !tables_text(db, DB_QUERY(db, "SELECT name FROM pragma_index_list(?, 'main')",
                                               TEXT(table->source)));
    return needs_one ? "id" : NULL;
}

struct db *tables_open(const char *path, bool by_process, GError **error)
{
    struct db *db = db_open_foreign(path);
    for (const struct table *table = tables; table < tables + G_N_ELEMENTS(tables); table++) {
        g_autoptr(GString) query = g_string_new(NULL);
        bool exists = tables_has_table(db, table->source);
        const char *missing = select_columns(db, table, exists, query);
        if (missing) {
            if (db_close(db, error))
                fail(error,
                     "the table %s of %s has no column %s; export the report again with `nsys "
                     "export --type sqlite`, and if it stays so, install a newer warptrace",
                     table->source, path, missing);
            return NULL;
        }
        const char *key = exists ? key_of(db, table, by_process) : NULL;
        db_execute(db, "CREATE TEMP %s %s AS %s", key ? "TABLE" : "VIEW", table->name, query->str);
        if (key)
            db_execute(db, "CREATE INDEX temp.%s_index ON %s (%s)", table->name, table->name, key);
    }
    return db;
}
