/* Finds the processes of one export. */
#include "tools/import/nsys/survey.h"

#include "tools/base/texts.h"
#include "tools/import/nsys/tables.h"

#define RANKS_MAX (1 << 24)

struct finder {
    GArray *processes;
    GHashTable *indices; /* + 1, by key */
    bool adds;           /* an event of an unknown process adds that process */
};

/* The cells are the process, the start and the end. */
static void add_event(void *state, const int64_t *cells)
{
    struct finder *finder = state;
    const int64_t start = cells[1];
    const int64_t end = MAX(start, cells[2]);
    int64_t number = AS_NUMBER(g_hash_table_lookup(finder->indices, AS_POINTER(cells[0])));
    if (start < -EXPORT_TIME_MAX || end > EXPORT_TIME_MAX || !cells[0] ||
        (!number && !finder->adds))
        return;
    if (!number) {
        g_array_append_val(
            finder->processes,
            ((struct export_process){cells[0], start, end, -1, ARRAY_OF(struct comm_creation)}));
        number = finder->processes->len;
        g_hash_table_insert(finder->indices, AS_POINTER(cells[0]), AS_POINTER(number));
    }
    struct export_process *process =
        &g_array_index(finder->processes, struct export_process, number - 1);
    process->first = MIN(process->first, start);
    process->last = MAX(process->last, end);
}

static void find_processes(struct db *db, struct finder *finder)
{
    static const char *const tables[] = {
        "calls",    "kernels",      "graphs",          "copies",    "memsets",
        "nvtx",     "mpi_messages", "mpi_collectives", "mpi_waits", "mpi_others",
        "acc_data", "acc_launches", "acc_others"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const char *query =
            interned("SELECT scan(process, start, end) FROM %s WHERE start <> ?1", tables[i]);
        db_scan(db, query, 0, add_event, finder);
    }
    finder->adds = false;
    db_scan(db, "SELECT scan(process, start, start) FROM samples WHERE start <> ?1", 0, add_event,
            finder);
    db_scan(db, "SELECT scan(process, start, start) FROM cpu_faults WHERE start <> ?1", 0,
            add_event, finder);
}

/* The number in the first of these variables that the profiled command had, or -1. */
static int variable(struct db *db, const char *const *names)
{
    for (; *names; names++) {
        const char *text = tables_text(
            db, DB_QUERY(db,
                         "SELECT trim(substr(value, length(?1) + 2), '\"') FROM capture "
                         "WHERE name GLOB '*ENVIRONMENT_VARIABLE' AND value GLOB ?1 || '=*'",
                         TEXT(*names)));
        guint64 number;
        if (text && g_ascii_string_to_unsigned(text, 10, 0, RANKS_MAX, &number, NULL))
            return (int)number;
    }
    return -1;
}

/* Where MPI was not traced, the launcher's variables still say which rank nsys was started for. */
static void guess_rank(struct db *db, struct export *export)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", NULL};
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        NULL};
    struct export_process *only = &g_array_index(export->processes, struct export_process, 0);
    int size = variable(db, sizes);
    if (only->rank < 0 && size > 1)
        only->rank = variable(db, ranks);
    if (only->rank >= 0 && !export->world_size)
        export->world_size = MAX(size, 0);
}

static void read_creations(struct db *db, struct export *export, GHashTable *by_rank)
{
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT rank, timestamp, commHandle, parentHandle, coalesce(localRank, -1), size, "
                 "coalesce(groupRoot, -1), groupRootUid FROM comms "
                 "WHERE coalesce(size, 0) BETWEEN 0 AND ? ORDER BY timestamp",
                 INT(RANKS_MAX));
    while (db_next(db, row)) {
        struct export_process *process = TABLE_GET(by_rank, db_int(row, 0));
        struct comm_creation creation = {
            db_int(row, 1),      db_int(row, 2), db_int(row, 3), (int)db_int(row, 4),
            (int)db_int(row, 5), db_int(row, 6), db_int(row, 7), NULL};
        if (!process)
            continue;
        if (!creation.parent && creation.root < 0 && creation.own_rank == process->rank)
            export->world_size = MAX(export->world_size, creation.size);
        g_array_append_val(process->creations, creation);
    }
}

static void read_ranks(struct db *db, struct export *export, GHashTable *indices)
{
    g_autoptr(GHashTable) by_rank = g_hash_table_new(NULL, NULL);
    bool is_one_job = true;
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT process, rank FROM ranks WHERE rank BETWEEN 0 AND ?", INT(RANKS_MAX));
    while (db_next(db, row)) {
        int64_t number = TABLE_NUMBER(indices, db_int(row, 0));
        struct export_process *process =
            number ? &g_array_index(export->processes, struct export_process, number - 1) : NULL;
        if (process && process->rank < 0) {
            process->rank = (int)db_int(row, 1);
            is_one_job &= TABLE_SET(by_rank, process->rank, process);
        }
    }
    if (is_one_job) /* with a rank twice, the rows do not say which process they belong to */
        read_creations(db, export, by_rank);
    if (export->processes->len == 1)
        guess_rank(db, export);
}

static void set_clock(struct db *db, struct export *export)
{
    int64_t first = EXPORT_TIME_MAX;
    EACH (const struct export_process, process, export->processes)
        first = MIN(first, process->first);
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT utcEpochNs FROM session WHERE utcEpochNs BETWEEN 0 AND ?",
                 INT(EXPORT_TIME_MAX));
    while (db_next(db, row))
        export->date = db_int(row, 0);
    if (first >= DATE_MIN) {
        export->shift = -(export->date && export->date < first ? export->date : first - 1);
        export->date = 0;
    } else if (first <= 0) {
        export->shift = 1 - first;
    }
}

bool survey_read(struct export *export, GError **error)
{
    struct db *db = tables_open(export->path, false, error);
    if (!db)
        return false;
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    find_processes(db, &(struct finder){export->processes, indices, true});
    read_ranks(db, export, indices);
    set_clock(db, export);
    export->host = tables_text(
        db, db_bind(db,
                    "SELECT value FROM capture WHERE name = 'DEVICE_DISPLAY_NAME' UNION ALL "
                    "SELECT value FROM system WHERE name = 'Hostname'",
                    NULL, 0));
    return db_close(db, error);
}

void survey_clear(struct export *export)
{
    EACH (struct export_process, process, export->processes)
        g_array_unref(process->creations);
    g_array_unref(export->processes);
}
